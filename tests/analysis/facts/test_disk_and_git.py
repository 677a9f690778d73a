"""What is on the disk and in git, and that asking about it changes and runs nothing."""

import hashlib
import os
import shutil
import signal
import subprocess
import time

import pytest

import cmdguard
from cmdguard._analysis.facts.git import Git


def git(folder, *arguments):
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=False, capture_output=True)


def put(path, text="text\n", mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def test_the_reason_lists_what_would_be_lost_and_how_it_is_reached(own):
    put(own.project / "src/util.py")
    put(own.project / "src/generated/api.ts")
    assert cmdguard.check("sudo bash -c 'rm -rf src'").reason.splitlines()[:2] == [
        "cmdguard blocked this command; none of it ran. [files.uncommitted-work]",
        "`rm -rf src` (via sudo, bash -c) would delete uncommitted changes in "
        "src/generated/api.ts, src/main.py and src/util.py.",
    ]


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("./scripts/wipe.sh", "scripts/wipe.sh:2"),
        ("npm run nuke", "package.json:7"),
        ("make wipe", "Makefile:8"),
    ],
)
def test_the_reason_names_the_file_and_line(command, place, here):
    assert place + ")" in cmdguard.check(command).reason


def test_the_agents_own_scratch_is_not_the_users_work(own, hook):
    assert hook("./build/generate").stdout == ""
    put(own.project / "scratch/try.py")
    put(own.project / "README.md", "the agent's edit")
    for command in ("rm -rf scratch", "rm scratch/try.py", "rm README.md"):
        assert hook(command).stdout == ""
        assert "files.users-work" in hook(command, session_id="").stdout
    assert "files.users-work" in hook("rm -rf notes").stdout


def test_asking_git_runs_nothing_of_the_repositorys_and_writes_nothing(own, fired):
    marker = own.home / "ran"
    stub = put(own.home / "stub", f"#!/bin/sh\necho ran >> '{marker}'\ncat\n", 0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.process", "diff.external", "core.pager"):
        git(own.project, "config", key, str(stub))
    put(own.project / ".gitattributes", "* filter=x\n")
    shutil.copy(stub, own.project / ".git/hooks/post-index-change")
    shutil.copy(stub, own.project / "git")
    os.environ["PATH"] = ".:" + os.environ["PATH"]
    os.utime(own.project / "docs/guide.md")

    def snapshot():
        return {path: path.lstat().st_mtime_ns for path in own.project.rglob("*")}

    before = snapshot()
    assert fired("rm -rf docs") == set()
    assert fired("rm -rf src") == {"files.uncommitted-work"}
    assert not marker.exists()
    assert snapshot() == before


@pytest.mark.parametrize(
    ("command", "processes"),
    [
        ("ls -la | grep x > out.txt", False),
        ("git status && npm run build", False),
        ("rm -rf /tmp/x absent", False),
        ("rm -rf ~ .", False),
        ("rm -rf docs tests dist", True),
    ],
)
def test_git_is_asked_only_where_a_verdict_hangs_on_it(command, processes, fired, monkeypatch):
    started, stream = [], Git.stream
    monkeypatch.setattr(
        Git, "stream", lambda git, argv, sink: started.append(argv) or stream(git, argv, sink)
    )
    fired(command)
    assert [argv[argv.index("--") + 1 :] for argv in started if "status" in argv] == [
        ["docs", "tests", "dist"]
    ] * processes
    assert bool(started) == processes


@pytest.mark.parametrize("script", ["exec sleep 30", "exit 128"])
def test_a_git_that_hangs_or_fails_makes_it_ask(script, own, monkeypatch):
    monkeypatch.setattr("cmdguard._analysis.facts.disk.GIT_SECONDS", 0.2)
    monkeypatch.setenv(
        "PATH", f"{put(own.home / 'bin/git', f'#!/bin/sh{os.linesep}{script}', 0o755).parent}:/bin"
    )
    decision = cmdguard.check("rm -rf docs")
    assert decision.verdict == "ask"
    assert "could not be checked: git" in decision.reason
    assert cmdguard.check("rm -rf ~").verdict == "block"


def test_a_folder_outside_git_has_no_uncommitted_work(own, fired):
    folder = own.home / "other-project"
    put(folder / "src/a.py")
    assert fired("rm -rf src main.py", cwd=folder) == set()
    assert "files.project-root" in fired("rm -rf ./*", cwd=folder)


def test_home_is_never_a_project(own, fired):
    git(own.home, "init")
    assert fired("rm -rf Documents", cwd=own.home) == {"files.outside-project"}
    assert fired("rm -rf ../Documents", cwd=own.home / "other-project") == {"files.outside-project"}


def test_a_linked_work_tree_belongs_to_the_project(own, fired):
    git(own.project, "worktree", "add", "../topic")
    put(own.home / "topic/src/util.py")
    assert fired("rm -rf ../topic/docs") == set()
    assert fired("rm -rf ../topic/src") == {"files.uncommitted-work"}
    assert "files.project-root" in fired("rm -rf ../topic")


def test_changes_in_a_submodule_count(own, fired):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(own.home / "other-project", *arguments)
    git(own.project, "submodule", "add", own.home / "other-project", "libs/other")
    git(own.project, "commit", "-m", "Add")
    assert fired("rm -rf libs") == set()
    put(own.project / "libs/other/main.py")
    assert fired("rm -rf libs") == {"files.uncommitted-work"}


def test_a_side_may_be_taken_only_in_a_conflict(own, fired):
    git(own.project, "commit", "-am", "Mine")
    put(own.project / "src/util.py", "VALUE = 3\n")
    git(own.project, "commit", "-am", "Three")
    git(own.project, "stash", "pop")
    put(own.project / "README.md")
    assert fired("git checkout --theirs src/util.py") == set()
    assert (
        fired("git checkout -- src/util.py") == fired("git checkout --ours README.md") == {"git.discard-file"}
    )


def test_a_project_is_judged_the_same_through_a_link(own, fired):
    (own.home / "link").symlink_to(own.project)
    assert fired("rm -rf src", cwd=own.home / "link") == {"files.uncommitted-work"}
    assert fired("rm -rf dist", cwd=own.home / "link") == set()


def test_a_project_below_a_vendor_folder_is_not_frozen(own, fired):
    (own.home / "vendor/generated").mkdir(parents=True)
    project = own.project.rename(own.home / "vendor/generated/app")
    assert fired("echo x > src/util.py", cwd=project) == set()
    assert fired("echo x > vendor/lib/lib.go", cwd=project) == {"protected.vendored"}


def test_a_link_leads_to_a_protected_file(own, fired):
    (own.project / "lock").symlink_to("uv.lock")
    assert fired("echo x > lock") == {"protected.lockfile"}
    assert fired("rm lock", cwd=own.project) <= {"files.users-work"}


def test_only_the_projects_own_script_may_write_generated_files(own, fired):
    put(own.project / "scripts/generate.sh", "echo export > src/generated/api.ts\n")
    assert fired("sh scripts/generate.sh") == {"protected.generated"}
    git(own.project, "add", "scripts")
    git(own.project, "commit", "-m", "Add")
    assert fired("sh scripts/generate.sh") == set()


@pytest.mark.parametrize(
    ("name", "tool"),
    [("go.sum", "go mod tidy"), ("web/pnpm-lock.yaml", "pnpm install"), ("x.lock", "the tool that")],
)
def test_a_lockfiles_reason_names_its_own_tool(name, tool, here):
    assert tool in cmdguard.check(f"echo > {name}").findings[0].instead


def test_a_fifo_or_a_device_is_never_read(own, fired):
    os.mkfifo(own.project / "pipe")
    assert fired("bash pipe; . ./pipe; ./pipe; python pipe; sh /dev/zero; make -f pipe") == set()


@pytest.mark.parametrize(
    "text", ["rm -rf ~\n", "\ufeff#!/bin/sh\r\n\r\nrm -rf ~\r\n", "echo 'unclosed ) (\n'\nif fi\nrm -rf ~\n"]
)
def test_a_script_is_read_as_people_save_it_and_around_its_gaps(text, own, fired):
    put(own.project / "x.sh", text)
    assert "files.system" in fired("sh x.sh")


def test_a_scripts_own_unknowns_stop_nothing(own, fired):
    put(
        own.project / "configure",
        '#!/bin/sh\neval "$ac_try"\nrm -rf "$ac_dir"/* "$tmp"\ncd "$x"; rm -rf *\n',
        0o755,
    )
    assert fired("./configure") == set()


def test_a_search_by_age_selects_only_what_is_that_old(own, fired):
    assert fired("find notes -type f -mtime +30 -delete") == set()
    os.utime(own.project / "notes/ideas.md", (0, time.time() - 40 * 86_400))
    assert fired("find notes -type f -mtime +30 -delete") == {"files.users-work"}


@pytest.mark.parametrize(
    ("text", "command", "stopped"),
    [
        ("rm -rf $OUT/*", "sh x.sh", True),
        ("rm -rf $OUT/*", "OUT=dist sh x.sh", False),
        ("rm -rf $OUT/build", "sh x.sh", False),
        ("set -u; rm -rf $OUT/*", "sh x.sh", False),
        ("OUT=$(tool); rm -rf $OUT/*", "sh x.sh", False),
        ('. "$CONFIG"; rm -rf $OUT/*', "sh x.sh", False),
        ("all:\n\trm -rf $(OUT)/*", "make -f x.sh", True),
        ("all:\n\trm -rf $(OUT)/*", "make -f x.sh OUT=dist", False),
        ("include made.mk\nall:\n\trm -rf $(OUT)/*", "make -f x.sh", False),
        ("OUT = $(shell tool)\nall:\n\trm -rf $(OUT)/*", "make -f x.sh", False),
    ],
)
def test_a_script_that_would_wipe_the_root_through_a_variable_that_nothing_sets(
    text, command, stopped, own, fired
):
    put(own.project / "x.sh", text)
    assert fired(command) == ({"shell.empty-variable"} if stopped else set())


def test_a_manager_of_work_trees_is_stopped_only_where_it_would_lose_changes(own, fired):
    git(own.project, "worktree", "add", "../app-topic")
    assert fired("workmux remove -f topic") == set()
    put(own.home / "app-topic/src/util.py", "changed\n")
    assert "vcs.discard-file" in fired("workmux remove -f topic") & fired('wt remove --force "$NAME"')
    assert fired("workmux remove topic") | fired("workmux remove -f other") == set()


def test_a_clean_file_of_git_lfs_is_committed_however_often_it_is_touched(own, fired):
    content = "a large picture\n"
    digest = hashlib.sha256(content.encode()).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
    put(own.project / ".gitattributes", "*.psd filter=lfs\n")
    for name in ("art/logo.psd", 'art/a "new" one.psd', "art/hidden.psd"):
        put(own.project / name, pointer)
    git(own.project, "add", "art")
    git(own.project, "commit", "-m", "Art")
    git(own.project, "update-index", "--assume-unchanged", "art/hidden.psd")
    git(own.project, "config", "filter.lfs.clean", "git-lfs clean -- %f")
    for path in (own.project / "art").iterdir():
        put(path, content)
    assert not fired("rm -rf art")
    put(own.project / "art/logo.psd", content.upper())
    assert fired("rm -rf art") == {"files.uncommitted-work"}


def test_the_users_settings_are_read_from_where_the_environment_says(own, fired, monkeypatch):
    ignored = put(own.home / "ignored", "notes/\n")
    settings = put(own.home / "settings", f"[alias]\nwipe = reset --hard\n[core]\nexcludesFile = {ignored}\n")
    assert fired("git wipe; git zap; rm -rf notes") == {"files.users-work"}
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    for name, value in {"COUNT": "1", "KEY_0": "alias.zap", "VALUE_0": "clean -f"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert fired("git wipe; git zap; rm -rf notes") == {"git.reset-hard", "git.clean"}


def test_no_question_to_git_is_too_long_for_windows(own, fired, monkeypatch):
    names = [f"notes/{'long-' * 30}{number}.md" for number in range(400)]
    for name in names:
        put(own.project / name)
    lengths, stream = [], Git.stream

    def measured(self, arguments, *rest):
        lengths.append(len(" ".join(arguments)))
        stream(self, arguments, *rest)

    monkeypatch.setattr(Git, "stream", measured)
    assert fired("rm " + " ".join(names)) == {"files.users-work"}
    assert 0 < max(lengths) < 30_000


def test_git_answers_in_a_process_that_ignores_its_children(own, fired):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert fired("rm -rf src") == {"files.uncommitted-work"}
        assert not fired("rm -rf docs")
    finally:
        signal.signal(signal.SIGCHLD, before)
