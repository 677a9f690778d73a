"""When the server starts and ends, and whom it lets in."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cmdguard._agent.install import registered_command
from cmdguard._agent.process.resident import control, protocol, sockets
from tests.agent.process.resident.conftest import is_gone, wait_for

pytestmark = pytest.mark.sweep  # Each waits for real servers to start and end.

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
NOBODY = 65534


def said_by_doctor(cli):
    checks = json.loads(cli("doctor", "--host", "claude", "--json").output)["checks"]
    (message,) = (check["message"] for check in checks if check["id"] == "resident")
    return message


def test_the_first_call_is_judged_in_one_process_and_starts_the_server(guard):
    first = guard.send("git stash clear")
    assert (first.returncode, guard.fallbacks, len(control.running(guard.environ))) == (2, 1, 1)
    assert guard.served("git stash clear").stdout == first.stdout
    assert guard.folder.stat().st_mode & 0o777 == 0o700


def test_nothing_else_starts_or_asks_one(guard, hook_process, cli):
    managed = registered_command("claude", managed=True)
    assert (
        guard.send("git stash clear", line=managed).returncode
        == hook_process("git stash clear").returncode
        == 2
    )
    assert cli("check", "git stash clear").exit_code == 1
    assert not guard.folder.exists()
    assert "hook.sh" not in managed and guard.client.name not in managed


@pytest.mark.parametrize("what", ["socket", "state folder"])
def test_it_exits_when_its_files_are_gone(what, warm):
    if what == "socket":
        warm.socket.unlink()
    else:
        shutil.rmtree(warm.folder.parent)
    wait_for(lambda: is_gone(warm.process))


def test_it_exits_when_idle(guard):
    guard.folder.mkdir(parents=True, mode=0o700)
    path = str(guard.folder / "idle.sock")
    code = "from cmdguard._agent.process.resident import server, worker\n"
    code += "worker.IDLE_SECONDS = 0.1; server.main()"
    with sockets.listen(path) as listener:
        arguments = [sys.executable, "-c", code, path, str(os.lstat(path).st_ino)]
        assert subprocess.run(arguments, stdin=listener, timeout=20).returncode == 0
    assert not os.path.exists(path)


def test_the_policy_turns_it_off_and_a_projects_cannot(warm, cli):
    (warm.place.project / ".cmdguard.toml").write_text("resident = false")
    cli("trust")
    warm.served("ls")
    assert not is_gone(warm.process)
    warm.write_policy("resident = false")
    warm.send("ls")
    wait_for(lambda: is_gone(warm.process))
    assert warm.send("git stash clear").returncode == 2
    assert not list(warm.folder.iterdir())


def test_doctor_shows_its_state_and_a_command_stops_it(guard, cli, monkeypatch):
    monkeypatch.delenv("CC")
    guard.client.unlink()
    cli("install", "--host", "claude")
    assert "not running" in said_by_doctor(cli)
    guard.send("ls")
    (server,) = control.running(guard.environ)
    assert f"running (process {server.process})" in said_by_doctor(cli)
    assert str(server.process) in cli("resident", "stop").output
    wait_for(lambda: is_gone(server.process))
    assert cli("resident", "stop").output == "No server is running.\n"
    guard.write_policy("resident = false")
    assert "resident = false" in said_by_doctor(cli)


@pytest.mark.parametrize("compiler", ["false", "no-such-compiler"])
def test_with_no_compiler_it_still_guards_and_doctor_says_how(compiler, own, cli, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    assert cli("install", "--host", "claude").exit_code == 0
    assert cli("doctor", "--host", "claude").exit_code == 0
    assert "no compiled client" in said_by_doctor(cli)


@on_linux
def test_it_keeps_nothing_of_the_hosts(guard):
    reading, writing = os.pipe()
    subprocess.run(
        ["/bin/sh", "-c", registered_command("claude")],
        input=guard.event("ls"),
        env=guard.environ | {"HOST_TOKEN": "private"},
        pass_fds=[writing],
        capture_output=True,
    )
    os.close(reading), os.close(writing)
    server = guard.start().process
    workers = Path(f"/proc/{server}/task/{server}/children").read_text().split()
    for process in map(Path("/proc").joinpath, [str(server), workers[0]]):
        held = {os.readlink(entry).partition(":")[0] for entry in (process / "fd").iterdir()}
        assert held <= {"/dev/null", "socket", "anon_inode"}
        assert os.readlink(process / "cwd") == "/"
        assert b"private" not in (process / "environ").read_bytes()
    assert os.getsid(server) == server


@pytest.mark.parametrize("fault", ["mode", "link", pytest.param("owner", marks=as_root)])
def test_a_folder_that_is_not_the_users_alone_is_not_used(fault, warm):
    if fault == "mode":
        warm.folder.chmod(0o750)
    elif fault == "owner":
        os.chown(warm.folder, NOBODY, -1)
    else:
        warm.folder.symlink_to(warm.folder.rename(warm.folder.with_name("moved")))
    assert (warm.send("git stash clear").returncode, warm.fallbacks) == (2, 1)
    wait_for(lambda: is_gone(warm.process))
    assert (warm.send("git stash clear").returncode, warm.fallbacks) == (2, 2)


@as_root
def test_the_server_answers_no_other_user(warm):
    opened = os.open(warm.socket, os.O_PATH) if sys.platform == "linux" else pytest.skip("needs O_PATH")
    warm.socket.chmod(0o666)
    code = (
        f"import os, socket; os.setuid({NOBODY}); s = socket.socket(socket.AF_UNIX); "
        f"s.connect('/proc/self/fd/{opened}'); s.settimeout(10); print(s.recv(1))"
    )
    done = subprocess.run([sys.executable, "-c", code], pass_fds=[opened], capture_output=True, text=True)
    os.close(opened)
    assert done.stdout == "b''\n", done.stderr


@as_root
def test_the_client_tells_nothing_to_another_users_server(warm):
    os.killpg(warm.process, signal.SIGKILL)
    with sockets.listen(str(warm.socket)) as listener:
        os.seteuid(NOBODY)
        listener.listen()  # The peer's user is the one who last listened.
        os.seteuid(0)
        assert warm.send("git stash clear").returncode == 2
        with listener.accept()[0] as connection:
            assert connection.recv(100) == b""


@pytest.mark.parametrize(
    "message",
    [
        protocol.packed(b"call-v2"),
        protocol.packed(protocol.CALL, b"another container", b"", b"18", b"/", b"", b"{}"),
        b"\xff" * 8,
    ],
)
def test_a_request_that_it_cannot_serve_gets_no_answer(message, warm):
    with sockets.connect(str(warm.socket), 10) as server:
        server.sendall(message)
        assert server.recv(100) == b""
    assert warm.served("git stash clear").returncode == 2


LANDLOCK = """import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
rules = libc.syscall(444, struct.pack("Q", 1 << 11), 8, 0)  # It may only not make block devices.
if rules < 0 or libc.prctl(38, 1, 0, 0, 0) or libc.syscall(446, rules, 0):
    sys.exit(77)
os.execv("/bin/sh", ["sh", "-c", sys.argv[1]])"""


@on_linux
@pytest.mark.parametrize(
    ("confine", "serves_others"),
    [
        ("ulimit -f 20000; sh -c", False),
        ("ulimit -n 100; sh -c", False),
        ("ulimit -S -f 20000; sh -c", True),
        (shlex.join([sys.executable, "-c", LANDLOCK]), False),
    ],
    ids=["file size", "open files", "soft limit", "sandbox"],
)
def test_a_confined_server_declines_a_client_that_may_do_more(confine, serves_others, guard):
    line = f"{confine} {shlex.quote(registered_command('claude'))}"
    if guard.send("ls", line=line).returncode == 77:
        pytest.skip("needs Landlock")
    if "ulimit" in confine:
        guard.served("ls", line=line)
    wait_for(lambda: any(server.process for server in control.running(guard.environ)))
    before = guard.fallbacks
    assert (guard.served if serves_others else guard.send)("git stash clear").returncode == 2
    assert serves_others or guard.fallbacks == before + 1


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf ~/.local/state/cmdguard/resident-v1",
        "ln -sf /tmp/other.sock ~/.local/state/cmdguard/resident-v1/a.sock",
        "cp /bin/true ~/.local/share/cmdguard/client-v1",
    ],
)
def test_the_guard_pack_covers_its_files(command, fired, monkeypatch):
    monkeypatch.setenv("HOME", "/home/dev")
    assert "guard.files" in fired(command)
