"""Programs that run a command on many hosts, or in an environment of their own."""

from __future__ import annotations

import shlex

from cmdguard._core.model import Operation, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_THIS_HOST = ("localhost", "127.0.0.1")
# What Ansible's modules do with `state=absent`. Any other, such as that of a package, can be put back.
_ABSENT = {
    **dict.fromkeys(("postgresql_db", "mysql_db", "mssql_db"), "sql.drop-database"),
    "postgresql_schema": "sql.drop-schema",
    "postgresql_table": "sql.drop-table",
    "user": "machine.delete-user",
    **dict.fromkeys(("lvol", "lvg", "zfs", "parted", "filesystem", "docker_volume"), "volume.delete"),
    **dict.fromkeys(("ec2_instance", "ec2_vol", "rds_instance", "s3_bucket"), "cloud.delete"),
    **dict.fromkeys(("k8s", "helm"), "workload.delete"),
}


def ansible(invocation: Invocation) -> None:
    """`ansible web -m file -a 'path=/srv/app state=absent'`."""
    if invocation.has("dry-run") or not invocation.operands:
        return
    module = shown(invocation.last("module") or literal("command")).rpartition(".")[2]
    arguments = invocation.last("arguments") or ()
    is_local = known(invocation.operands[0]) in _THIS_HOST or invocation.last("connection") == literal(
        "local"
    )
    machine = "" if is_local else "ssh"
    settings = _settings(arguments)
    if module in ("command", "shell", "raw"):
        code = literal(settings["cmd"]) if "cmd" in settings else arguments
        invocation.run(Run(code=code, language="shell", machine=machine))
    elif module in ("reboot", "shutdown"):
        invocation.steps.append(Operation("machine.shutdown"))
    elif settings.get("state") == "absent" and module == "file":
        path = settings.get("path") or settings.get("dest") or settings.get("name", "")
        invocation.run(Run((literal("rm"), literal("-r"), literal("--"), literal(path)), machine=machine))
    elif settings.get("state") == "absent" and module in _ABSENT:
        invocation.steps.append(Operation(_ABSENT[module], settings.get("name", module)))


def _settings(arguments: Value) -> dict[str, str]:
    try:
        words = shlex.split(shown(arguments))
    except ValueError:
        return {}  # Ansible refuses unbalanced quotes too.
    return {key: value for key, _, value in (word.partition("=") for word in words) if value}


def salt(invocation: Invocation) -> None:
    """`salt '*' cmd.run 'uptime'`."""
    function, arguments = shown(invocation.last("function") or ()), invocation.values("arguments")
    if function in ("system.reboot", "system.shutdown", "system.poweroff", "system.halt"):
        invocation.steps.append(Operation("machine.shutdown"))
    elif arguments and function.startswith(("cmd.run", "cmd.shell")):
        invocation.run(Run(code=arguments[0], language="shell", machine="ssh"))
    elif arguments and function == "file.remove":
        invocation.run(Run((literal("rm"), literal("-r"), literal("--"), arguments[0]), machine="ssh"))


def final_option(invocation: Invocation) -> None:
    """`nix develop .#ci -c make test`: the command starts at the value of the last option."""
    if program := invocation.last("program"):
        argv = invocation.call.argv
        start = next((index for index, word in enumerate(argv) if word is program), len(argv))
        invocation.run(Run(argv[start:]))
