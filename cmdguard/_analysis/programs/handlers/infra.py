"""Terraform and its kin, where more than the options decides what an `apply` does."""

from __future__ import annotations

from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_DESTROY_PLAN = "a plan to destroy"


def plan(invocation: Invocation) -> None:
    """Mark the saved plan, for an `apply` later in the same command."""
    for path in invocation.values("out"):
        content = literal(_DESTROY_PLAN if invocation.has("destroy") else "a plan")
        invocation.access("overwrite", path, content=content)


def apply(invocation: Invocation) -> None:
    """Add the options that the environment, a piped `yes` or a saved plan stands for."""
    env = invocation.call.env()
    extra = " ".join(shown(env.get(name, ())) for name in ("TF_CLI_ARGS", "TF_CLI_ARGS_apply"))
    implied = {word.lstrip("-").removesuffix("=true") for word in extra.split()} & {"destroy", "auto-approve"}
    if "yes" in shown(invocation.stdin):
        implied.add("auto-approve")
    for place in filter(None, map(invocation.locate, invocation.operands)):
        if any(shown(version) == _DESTROY_PLAN for version in invocation.disk.versions(place)):
            implied.add("destroy")
    invocation.arguments.options += [(name, ()) for name in sorted(implied)]


def terragrunt_run(invocation: Invocation) -> None:
    """`terragrunt run --all -- apply` and `terragrunt run-all apply` are `terragrunt apply --all`."""
    everywhere = invocation.has("all") or invocation.arguments.words[1] != "run"
    if invocation.operands and not invocation.has("help"):
        scope = [literal("--all")] if everywhere else []
        invocation.run(Run((literal("terragrunt"), *invocation.operands, *scope)))
