"""cmdguard on Windows itself. No call is executed: a test of undo makes its loss itself."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from cmdguard._agent import audit
from tests.agent.checkpoints.conftest import agent, picture  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows; ./run uses Wine")
HOOK = [sys.executable, "-m", "cmdguard", "hook"]
# The project is written as C:\Users\dev\app, which each test replaces with its own.
SPELLINGS = [
    ("powershell", r"remove-item -recurse -force c:\users\DEV\App\Dist", None),
    ("powershell", r"remove-item -recurse -force c:\users\DEV\App\Src", "files.uncommitted-work"),
    ("powershell", r'cmd /c "rd /s /q \"C:\Users\dev\app\build\""', "files.system"),
    ("powershell", r"""cmd /c 'rd /s /q "C:\Users\dev\app\build"'""", None),
    ("powershell", r'''$t = 'C:\Users\dev\app\dist'; cmd /c "rmdir /s /q \"$t\""''', "files.system"),
    ("powershell", r'''$t = 'C:\Users\dev\app\dist'; cmd /c "rmdir /s /q `"$t`""''', None),
    ("powershell", r"Remove-Item -LiteralPath '\\?\C:\Users\dev\app\node_modules' -Recurse -Force", None),
    ("powershell", r"Remove-Item -LiteralPath '\\?\C:\Users\dev\app\src' -Recurse", "files.uncommitted-work"),
    ("powershell", r"Remove-Item -Recurse src.", "files.uncommitted-work"),
    ("powershell", r"Remove-Item src\*.PY", "files.users-work"),
    ("powershell", r"Remove-Item -Recurse \Windows", "files.system"),
    ("powershell", r"Remove-Item -Recurse \Temp\build", None),
    ("powershell", r"Remove-Item -Recurse $env:USERPROFILE\app", "files.project-root"),
    ("powershell", r"Remove-Item -Recurse $env:USERPROFILE\app\dist", None),
    ("powershell", r"Remove-Item -Recurse $env:TEMP\build", None),
    ("powershell", r"Set-Content $HOME\.config\cmdguard\policy.toml ''", "guard.files"),
    ("cmd", r"cd /d C:\Users\dev && rd /s /q app\SRC", "files.uncommitted-work"),
    ("cmd", r"cd /d C:\Users\dev && rd /s /q app\BUILD 2>nul", None),
    ("bash", "rm -rf /c/Users/dev/app/node_modules", None),
    ("bash", "rm -rf /c/Users/dev/app/src", "files.uncommitted-work"),
    ("bash", "rm -rf /mnt/c/Users/dev/app/dist", None),
    ("bash", "rm -rf /mnt/c/Users/dev/app/notes", "files.users-work"),
    ("bash", r"rm -rf 'C:\Users\dev\app\build'", None),
    ("bash", r"rm -rf 'src\..\notes'", "files.users-work"),
    ("bash", "rm -rf c:/users/dev/APP", "files.project-root"),
    ("bash", "rm -rf c:/users/dev/APP/dist", None),
    ("bash", "rm -rf /c/Users/dev/AppData/Local/Temp/app-test", None),
    ("bash", 'rm -rf "C:/Users/dev/app/dist/old build"', None),
    ("bash", 'rm -rf "$TEMP/build" /tmp/build', None),
    ("bash", 'rm -rf "$USERPROFILE/Documents"', "files.outside-project"),
    ("bash", "git -C C:/Users/dev/app checkout -- src/main.py", "git.discard-file"),
    ("bash", "git -C C:/Users/dev/app checkout -- src/util.py", None),
    ("bash", "bash C:/Users/dev/app/scripts/wipe.sh", "files.outside-project"),
    ("bash", "bash C:/Users/dev/app/scripts/build.sh", None),
]


@pytest.mark.parametrize(("shell", "command", "rule"), SPELLINGS)
def test_every_spelling_names_the_same_file(shell, command, rule, here, fired):
    drive, home = os.path.splitdrive(here.home)
    for usual in (r"\Users\dev", r"\users\DEV", "/Users/dev", "/users/dev"):
        own = home if usual[1:].startswith("Users") else home.swapcase()
        command = command.replace(usual, "\0").replace(
            "\0", own.replace("\\", usual[0]).replace("Users", "\1")
        )
    assert drive == "C:", "the tests' temporary folder must be on C:"
    found = fired(command.replace("\1", "Users"), shell=shell)
    assert rule in found if rule else not found, found


def test_the_hook_blocks_passes_and_logs(own, hook_process, cli):
    blocked = hook_process({"tool_name": "PowerShell", "tool_input": {"command": "rm -r $HOME\\caf\u00e9"}})
    assert blocked.returncode == 2 and "caf\u00e9" in blocked.stderr
    assert (hook_process("echo hello").returncode, hook_process("echo hello").stdout) == (0, "")
    log = (own.home / ".local/state/cmdguard/log.jsonl").read_bytes()
    assert [json.loads(line)["verdict"] for line in log.splitlines()] == ["block", "allow", "allow"]
    assert b"\r" not in log and "files.outside-project" in cli("why").output
    assert cli("replay").exit_code == 0


@pytest.mark.parametrize(("name", "stops"), [("package-lock.json", True), ("README.md", False)])
@pytest.mark.parametrize("root", ["{}", "/{}"])
def test_a_file_tool_sends_backslashes(name, stops, root, own, agent):  # noqa: F811
    arguments = {"file_path": str(own.project / name).upper(), "content": "{}"}
    reply = agent.send(cwd=root.format(own.project), tool_name="Write", tool_input=arguments)
    assert ("protected.lockfile" in reply) == stops


def test_the_deadline_blocks(own):
    code = "from cmdguard._agent.process import call, deadline, oneshot; import time\n"
    code += (
        "def spin(*_):\n while True: pass\ndeadline.DEADLINE_SECONDS = 1; call._payload = spin\n"
        "oneshot.main(time.monotonic())"
    )
    done = subprocess.run([sys.executable, "-c", code], input=b"{}", capture_output=True)
    assert done.returncode == 2 and b"passed its limit" in done.stderr


def test_input_that_stays_open_blocks(own):
    with subprocess.Popen(
        HOOK, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as hook:
        assert hook.wait() == 2 and b"stayed open and silent" in hook.stderr.read()


def test_writers_side_by_side_lose_no_line_when_the_log_turns_over(own, monkeypatch):
    monkeypatch.setattr(audit, "MAX_LOG_BYTES", 3_000)
    lines = [b"%049d\n" % number for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda line: audit.append(line, own.environ), lines))
    older, newer = (open(path, "rb").readlines() for path in audit.log_files(own.environ))  # noqa: SIM115
    assert older and sorted(older + newer) == lines


def test_the_launchers_words_start_the_hook(own, cli):
    assert cli("install", "--host", "claude").exit_code == 0
    _, must_exist, *words = (own.home / ".local/share/cmdguard/hook.txt").read_text("utf-8").splitlines()
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}}).encode()
    done = subprocess.run(words, input=event, capture_output=True)
    assert os.path.isfile(must_exist) and done.returncode == 2 and b"files.system" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("--help",),
        ("explain", "ls"),
        ("policy",),
        ("init",),
        ("log",),
        ("checkpoints",),
        ("resident", "stop"),
    ],
)
def test_a_command_runs(arguments, own, cli):
    result = cli(*arguments)
    assert result.exit_code == 0 and result.output


def test_a_projects_policy_holds_and_can_be_trusted(own, cli, fired):
    (own.project / ".cmdguard.toml").write_bytes(b"disposable = ['E:\\scratch\\']\r\n")
    assert fired("rm -rf E:/scratch/x")
    assert cli("trust", input="y\n").exit_code == 0
    assert not fired("rm -rf E:/scratch/x")


def test_undo_brings_back_bytes_a_read_only_file_and_a_long_path(agent):  # noqa: F811
    agent.start()
    time.sleep(0.05)
    agent.put("draft/data.bin", b"a\r\nb\n\x1a\0c")
    agent.put("draft/caf\u00e9.txt", mode=0o444)
    folder = f"\\\\?\\{agent.project}\\draft"
    os.makedirs(deep := folder + "\\folder" * 40)
    agent.put(deep + "\\deep.txt")
    before = picture(folder)
    agent.send(tool_name="PowerShell", tool_input={"command": "Remove-Item -Recurse -Force .\\DRAFT"})
    assert agent.logged["checkpoint"]
    os.chmod(agent.project / "draft/caf\u00e9.txt", 0o666)
    shutil.rmtree(folder)
    agent.undo()
    assert picture(folder) == before


def test_an_unforeseen_loss_is_told_and_taken_back(agent):  # noqa: F811
    with closing(sqlite3.connect(agent.project / "data/live.db")) as database, database:
        database.execute("create table users as select 'Ada' as name")
    agent.git("branch", "idea", "stash@{0}")
    agent.git("stash", "drop")
    agent.start()
    with agent.running(".\\bin\\tidy.exe", tool_name="PowerShell"):
        agent.remove("notes", "data/live.db")
        agent.git("branch", "-D", "idea")
        agent.forget_commits()
    assert all(name in agent.told for name in ("data/live.db", "notes/ideas.md", "idea"))
    agent.undo()
    with closing(sqlite3.connect(agent.project / "data/live.db")) as database:
        assert database.execute("select name from users").fetchall() == [("Ada",)]
    assert agent.git("show", "idea:src/util.py").strip() == "VALUE = 2"
    assert agent.read("notes/ideas.md") == "not committed\n"
    assert agent.cli("checkpoints", "clear", "--yes").exit_code == 0
    assert not agent.copies()


def test_undo_takes_a_path_in_any_spelling(agent):  # noqa: F811
    before = agent.read("src/main.py")
    agent.writes("src/main.py", "replaced\n")
    agent.undo("SRC\\Main.py")
    assert agent.read("src/main.py") == before


def test_a_junction_is_a_link(own, fired):
    import _winapi

    try:
        _winapi.CreateJunction(str(own.home / "other-project"), str(own.project / "dist/other"))
    except OSError:
        pytest.skip("Wine has no junctions")
    assert "files.outside-project" in fired("Remove-Item -Recurse dist\\other\\*", shell="powershell")
    assert not fired("Remove-Item dist\\other", shell="powershell")
