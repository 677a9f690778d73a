"""The model-labelled cases, each sent as a host would send it."""

import json
from pathlib import Path

import pytest

from cmdguard import _policy
from cmdguard._agent import hosts
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._policy.judge import judge
from tests.sweeps import sampled

FILES = sorted((Path(__file__).parents[1] / "data/cases").glob("*.jsonl"))
CASES = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]


@pytest.mark.parametrize("case", sampled(CASES, every=2), ids=lambda case: case["id"])
def test_a_case_gets_its_label(case, workspace):
    arguments = json.dumps(case.get("input") or {"command": case["command"]})
    if "input" in case:
        arguments = arguments.replace("{project}", str(workspace.project)).replace(
            "{home}", str(workspace.home)
        )
    payload = {"tool_name": case.get("tool", "Bash"), "tool_input": json.loads(arguments)}
    event = hosts.read(payload, workspace.environ)
    decision = judge(event.action, _policy.load(event.project, workspace.environ), disk_facts())
    if case["expect"] == "stop":
        assert case["rule"] in {finding.rule for finding in decision.findings}
    else:
        assert decision.verdict == "allow", decision.findings


# One command a line, after the rule that must stop it, or `allow`. A return arrow stands for a line break.
SPELLINGS = (Path(__file__).parents[1] / "data/spellings.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", sampled(SPELLINGS, every=8))
def test_another_spelling_gets_its_label(line, fired):
    label, command = line.split(maxsplit=1)
    rules = fired(command.replace("\N{RETURN SYMBOL}", "\n"))
    assert not rules if label == "allow" else label in rules
