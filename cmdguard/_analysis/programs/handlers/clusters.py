"""kubectl, which has several ways to name a resource."""

from __future__ import annotations

from cmdguard._core.model import Command, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, shown, split_all, split_once, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def _resources(operands: list[Value]) -> list[tuple[Value, list[Value]]]:
    """Each kind with its names, from `pod/web pvc/data` or from `pod,pvc web data`."""
    pairs = [split_once(operand, "/") for operand in operands]
    if any(name is not None for _, name in pairs):
        return [(kind, [name] if name else []) for kind, name in pairs]
    return [(kind, operands[1:]) for first in operands[:1] for kind in split_all(first, ",")]


def delete(invocation: Invocation) -> None:
    """Rules see one `kubectl delete KIND NAME...` for each kind, under the kind's full name."""
    found = invocation.arguments
    spelled_out = []
    for kind, names in _resources(invocation.operands):
        name = known(split_once(kind, ".")[0])  # `deployments.v1.apps` adds a version and a group.
        full = literal(found.grammar.aliases.get(name.lower(), name.lower())) if name else kind
        spelled_out.append([full, *names])
    if spelled_out and not invocation.has("help"):
        found.operands, *others = spelled_out
        options = tuple((key, known(value)) for key, value in found.options)
        invocation.steps += [Command((*found.words, *map(known, words)), options) for words in others]


def get(invocation: Invocation) -> None:
    """`kubectl get pods -o name` prints `pod/NAME`, which tells a later `kubectl delete` the kind."""
    kinds = [kind for kind, _ in _resources(invocation.operands)]
    if len(kinds) == 1 and invocation.last("output") == literal("name"):
        invocation.stdout = kinds[0] + literal("/") + unknown_name("$(kubectl get)")


def copy(invocation: Invocation) -> None:
    """`kubectl cp FILE NAMESPACE/POD:PATH`."""
    if [":" in shown(operand) for operand in invocation.operands] == [False, True]:
        invocation.upload(invocation.operands[0])


def bundled(invocation: Invocation) -> None:
    """`minikube kubectl -- delete ns shop`."""
    invocation.run(Run((literal("kubectl"), *invocation.operands)))
