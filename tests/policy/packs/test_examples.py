"""Every built-in rule keeps the word of its own examples."""

import re
from pathlib import Path

import pytest

import cmdguard
from cmdguard._policy.loading.layers import Layers, pack_of

BUILT_IN = Layers()
HOOK_RULES = [rule for rule in BUILT_IN.rules.values() if "hook" in rule.scope]


def examples(kind):
    return [(rule.id, command) for rule in HOOK_RULES for command in getattr(rule, kind)]


@pytest.fixture(scope="session")
def turning_on(tmp_path_factory):
    def policy_for(rule_id):
        path = folder / f"{pack_of(rule_id)}.toml"
        path.write_text(f'[rules]\n"{pack_of(rule_id)}" = "on"\n')
        return path if BUILT_IN.packs[pack_of(rule_id)].opt_in else None

    folder = tmp_path_factory.mktemp("policies")
    return policy_for


@pytest.mark.parametrize(("rule", "command"), examples("stops"))
def test_a_rule_stops_its_examples(rule, command, here, turning_on):
    findings = cmdguard.check(command, policy=turning_on(rule)).findings
    assert (rule, BUILT_IN.rules[rule].verdict) in [(finding.rule, finding.verdict) for finding in findings]
    assert not any(
        re.search(r"\{(path|files|subject|culprit|tool)\}", f.reason + f.instead) for f in findings
    )


@pytest.mark.parametrize(("rule", "command"), examples("allows"))
def test_the_whole_policy_allows_a_rules_neighbours(rule, command, fired, turning_on):
    assert fired(command, policy=turning_on(rule)) == set()


@pytest.mark.parametrize("rule", HOOK_RULES, ids=lambda rule: rule.id)
def test_a_rule_has_examples_and_an_alternative_that_is_allowed(rule, fired, turning_on):
    assert rule.instead and rule.allows
    assert rule.stops or rule.id in ("protected.path", "mcp.destroy", "git.others-stash")  # These need more.
    for command in re.findall("`(.+?)`", rule.instead):
        assert fired(command + " x" * command.endswith(">"), policy=turning_on(rule.id)) == set(), command


def test_the_manual_is_current(cli):
    assert cli("rules", "--markdown").output == (Path(__file__).parents[3] / "docs/rules.md").read_text()
