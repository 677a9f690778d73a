- id: cmdguard-lint
  name: cmdguard lint
  description: Find destructive commands in scripts, Dockerfiles, task runners and CI steps.
  entry: cmdguard lint
  language: python
  types_or: [shell, powershell, batch, dockerfile, makefile, json, yaml, toml]
  require_serial: true

- id: cmdguard-diff
  name: cmdguard diff
  description: Stop a commit that edits an old migration, edits a lockfile by hand, or loosens the guard.
  entry: cmdguard diff --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
