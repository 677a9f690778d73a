name: cmdguard
description: Find destructive commands in a repository, and fail a change that edits an old migration or loosens the guard.
branding:
  icon: shield
  color: red

inputs:
  lint:
    description: Whether to run `cmdguard lint`, true or false.
    default: "true"
  paths:
    description: The files and folders to lint, one a line. By default the whole repository.
    default: ""
  fail-on:
    description: The mildest verdict of the linter that fails the job, which is ask, block or never.
    default: ask
  markdown:
    description: Whether to lint Markdown and agents' instruction files too, true or false.
    default: "false"
  sarif-file:
    description: Write the linter's findings to this file, for code scanning, in place of annotations.
    default: ""
  diff:
    description: Whether to run `cmdguard diff`, true or false.
    default: "true"
  base:
    description: The commit that `diff` compares with. By default the base of the pull request or the merge queue.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: .
  python:
    description: The Python to install cmdguard with, 3.11 or later.
    default: python3

# An input reaches a script only as a variable. An expression in a script would be read as shell.
runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        LINT: ${{ inputs.lint }}
        DIFF: ${{ inputs.diff }}
        MARKDOWN: ${{ inputs.markdown }}
      run: |
        for switch in "$LINT" "$DIFF" "$MARKDOWN"; do
          if [[ $switch != true && $switch != false ]]; then
            echo "::error::The inputs lint, diff and markdown take true or false."
            exit 2
          fi
        done

    - name: Install cmdguard
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      # Without -I, a venv.py or a pip/ in the checkout would run.
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/cmdguard.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        programs=$venv/bin
        [[ -d $programs ]] || programs=$venv/Scripts
        "$programs/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "program=$programs/cmdguard" >> "$GITHUB_OUTPUT"

    - name: Lint
      id: lint
      if: inputs.lint == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CMDGUARD: ${{ steps.install.outputs.program }}
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        MARKDOWN: ${{ inputs.markdown }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        arguments=("--fail-on=$FAIL_ON")
        [[ $MARKDOWN == false ]] || arguments+=(--markdown)
        arguments+=(--)
        while read -r path; do
          [[ -z $path ]] || arguments+=("$path")
        done <<< "${PATHS//$'\r'/}"
        if [[ -n $SARIF_FILE ]]; then
          mkdir -p -- "$(dirname -- "$SARIF_FILE")"
          "$CMDGUARD" lint --format=sarif "${arguments[@]}" > "$SARIF_FILE"
        else
          "$CMDGUARD" lint --format=github "${arguments[@]}"
        fi

    - name: Judge the change
      id: diff
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.diff == 'true' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CMDGUARD: ${{ steps.install.outputs.program }}
        BASE: ${{ inputs.base || github.event.merge_group.base_sha }}
      run: |
        base=${BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}
        if [[ -z $base ]]; then
          echo "::notice::cmdguard diff was not run: this event has no base, and the input base gives none."
        else
          "$CMDGUARD" diff --format=github -- "$base"
        fi
