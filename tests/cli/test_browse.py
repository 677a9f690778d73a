"""`DRAW=1 pytest tests/cli/test_browse.py -k picture` draws docs/browse.svg again."""

import asyncio
import html
import itertools
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from textual.events import Key

from cmdguard._cli.browse import looks, timeline
from cmdguard._cli.browse.app import Browser
from cmdguard._cli.browse.dialogs import Question
from cmdguard._cli.records import Records
from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS, USERS_MAIN, picture
from tests.sweeps import sampled

PICTURE, DRAWS = Path(__file__).parents[2] / "docs/browse.svg", "DRAW" in os.environ


def text_of(svg):
    """With one space between any two words."""
    pieces = re.findall(r'<text class="[^"]+-r\d+"[^>]*>([^<]*)', svg)
    return " ".join(html.unescape(" ".join(pieces)).split())


async def settle(pilot):
    """Until all work is done but a restore's, which waits for the answer to its question."""

    def is_busy():
        return len(pilot.app.workers) > isinstance(pilot.app.screen, Question)

    await pilot.pause()
    while is_busy():
        while is_busy():
            await pilot.pause(0.01)
        await pilot.pause()


def browse(*steps, size=(100, 30), shot=text_of):
    """Each step is some keys, or something that happens meanwhile. Gives the screen before and after each."""

    async def run():
        browser = Browser()
        async with browser.run_test(size=size) as pilot:
            await settle(pilot)
            screens = [shot(browser.export_screenshot())]
            for step in steps:
                if callable(step):
                    step()
                else:
                    for key in step.split():  # A key may be meant for a dialog that the last one opens.
                        await pilot.press(key)
                        await settle(pilot)
                screens.append(shot(browser.export_screenshot()))
        assert not browser.return_code
        return screens

    return asyncio.run(run())


@pytest.fixture(autouse=True)
def with_log(agent):
    agent.keeps_log = True


@pytest.fixture
def day(agent):
    """The latest first: a stop, an edit of a committed file, and a loss of two files."""
    with agent.running("./tidy --all"):
        agent.remove(IDEAS)
        agent.git("checkout", "--", MAIN)
    with agent.running("sed -i s/1/2/ src/util.py"):
        agent.put("src/util.py", "VALUE = 2\n")
    agent.runs("git push --force")
    return agent


def test_it_needs_a_terminal(agent):
    result = agent.cli("browse")
    assert result.exit_code == 2 and "needs a terminal" in result.output


def test_no_other_command_imports_textual():
    code = "import sys, cmdguard._cli as c; c.cli(['--help'], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cmdguard._cli.browse" in modules and "textual" not in modules


def test_an_empty_record_says_so_and_no_key_does_harm(agent):
    screens = browse("down end right pagedown r u b w l l f5")
    assert all("No call in this project" in screen for screen in screens)
    assert agent.store.projects() == []


def test_calls_stand_beside_their_files_and_diffs(day):
    stop, why, _, edit, loss, reverted = browse("w", "escape", "down", "down", "tab down")
    assert re.search(r"(?s)session one.*STOP git push --force.*sed -i.*LOST ./tidy --all", stop)
    assert "git.force-push" in stop and "1 call lost work" in stop
    assert "verdict block (stopped)" in why and "Instead:" in why
    assert "modified src/util.py" in edit and "-VALUE = 1" in edit and "+VALUE = 2" in edit
    assert f"LOST deleted {IDEAS}" in loss and "-not committed" in loss
    assert f"-{USERS_MAIN.strip()}" in reverted and "+print('v1')" in reverted


def test_calls_and_stops_of_one_second_keep_their_order(agent, monkeypatch):
    second, gmtime, fractions = int(time.time()), time.gmtime, itertools.count()
    monkeypatch.setattr(time, "time", lambda: second + next(fractions) / 1e5)
    monkeypatch.setattr(time, "gmtime", lambda at=second: gmtime(at))
    commands = ["git push -f one", "./first", "git push -f two", "./second", "git push -f three"]
    for command in commands:
        agent.runs(command)
        if command.startswith("./"):
            agent.put(command)
            agent.ends()
    assert [call.command for call in timeline.calls_of(Records())] == commands[::-1]


def test_another_projects_stop_is_left_out(day, monkeypatch):
    monkeypatch.chdir(day.home / "other-project")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    assert "git push" not in browse()[0]


@pytest.mark.sweep
def test_searching_and_narrowing(day):
    _, found, kept, _, nothing, whole, losses = browse(
        "slash M a i n", "enter", "escape", "slash q u u x", "escape", "l"
    )
    assert "1 of 3 calls" in found and "sed -i" not in kept and "+print('v1')" in kept
    assert "No call matches" in nothing and "sed -i" in whole
    assert "./tidy" in losses and "git push" not in losses


def test_letters_that_are_typed_ahead_reach_the_search(day):
    async def run():
        browser = Browser()
        async with browser.run_test() as pilot:
            await pilot.press("end")
            for key, character in [("slash", "/"), *zip("ruby", "ruby", strict=True)]:
                browser.post_message(Key(key, character))
            await settle(pilot)
            return browser.query_one("Input").value

    assert asyncio.run(run()) == "ruby"


@pytest.mark.parametrize(
    ("key", "expected"),
    sampled(
        [
            ("r", [USERS_IDEAS, "print('v1')\n", "VALUE = 2\n"]),
            ("u", [USERS_IDEAS, USERS_MAIN, "VALUE = 2\n"]),
            ("b", [USERS_IDEAS, USERS_MAIN, "VALUE = 1\n"]),
        ],
        every=2,
    ),
)
@pytest.mark.sweep
def test_restoring_a_file_a_call_or_a_moment(day, key, expected):
    *_, question, outcome, after = browse("end", key, "y", "escape")
    assert f"{IDEAS}: comes back" in question and "Restored" in outcome
    assert list(map(day.read, (IDEAS, MAIN, "src/util.py"))) == expected
    assert f"back deleted {IDEAS}" in after and ("LOST" in after) == (key == "r")


def test_nothing_changes_without_a_yes(day):
    before = picture(day.project, without=[".git"])
    screens = browse("end", "u", "n", "b", "enter", "r", "u b r", "escape", "y")
    assert [n for n, screen in enumerate(screens) if "y: restore" in screen] == [2, 4, 6, 7]
    assert picture(day.project, without=[".git"]) == before


def test_the_agent_works_on_during_a_question_and_it_is_asked_again(day):
    def meanwhile():
        day.writes(IDEAS, "newer ideas\n")
        day.ends()

    *_, again, _ = browse("end", "r", meanwhile, "y", "n")
    assert "changed meanwhile" in again and day.read(IDEAS) == "newer ideas\n"


def test_the_guards_own_files_are_not_restored(agent):
    agent.put(".cmdguard.toml", "# an older policy\n")
    with agent.running("./tool"):
        agent.remove(".cmdguard.toml", IDEAS)
    _, refused, _, question, _ = browse("r", "escape", "u", "y")
    assert "Nothing to restore" in refused and "guard's own" in refused and "guard's own" in question
    assert agent.read(IDEAS) == USERS_IDEAS and not (agent.project / ".cmdguard.toml").exists()


def test_secrets_are_not_shown(agent):
    token = "ghp_" + "a1B2" * 9
    agent.put("data/settings.ini", "door = sesame\n")
    agent.put("notes/login.md", f"use {token}\n")
    with agent.running("./tool"):
        agent.remove(".env", "data/settings.ini", "notes/login.md")
    env, ignored, shown, note, env_again = browse("tab down", "d", "down", "home")
    assert all("holds secrets" in screen and "placeholder" not in screen for screen in (env, env_again))
    assert "sesame" not in ignored and "-door = sesame" in shown
    assert "-use ghp_REDACTED" in note and token not in note


def test_names_and_commands_stay_text(agent):
    name, written = "[b]x[@click=quit]\x1b[2J", r"[b]x[@click=quit]\x1b[2J"
    agent.session = "[/]"
    agent.put(name, "[red]a[/blue]\x1b[31m\n")
    with agent.running("./tool '[/i]' '\x1b[1m'"):
        agent.remove(name)
    agent.runs("git push -f '[/u]\x1b[1m'")
    stop, why, _, loss, question = browse("w", "escape", "down", "u")
    assert all(r"[/u]\x1b[1m" in screen for screen in (stop, why)) and "session [/]" in stop
    assert written in loss and r"-[red]a[/blue]\x1b[31m" in loss and r"'[/i]' '\x1b[1m'" in loss
    assert written in question


def test_a_branch_is_shown_and_restored(agent):
    agent.git("checkout", "-qb", "idea")
    agent.tidy_up()
    agent.git("checkout", "-q", "main")
    with agent.running("./tool"):
        agent.git("branch", "-D", "idea")
    first, *_ = browse("r", "y")
    assert "LOST deleted branch idea" in first and "All of it" in first
    assert "idea" in agent.git("branch")


def test_a_fault_shows_no_traceback(day, monkeypatch, capsys):
    monkeypatch.setattr(looks, "about", lambda call: 1 / 0)
    (browser := Browser()).run(headless=True)
    assert browser.return_code == 2
    shown = capsys.readouterr().err
    assert "cmdguard failed: ZeroDivisionError" in shown and "Traceback" not in shown


def test_a_record_that_goes_away_is_no_crash(day):
    *_, diff, _, reloaded = browse(lambda: day.cli("checkpoints", "clear"), "end", "u escape", "f5")
    assert "no copy to show" in diff and "./tidy" not in reloaded


def test_the_end_of_a_long_list_is_reached(day, monkeypatch):
    many = [timeline.CallRow(9e8 - number, f"s{number // 50}", f"make {number}") for number in range(5_000)]
    monkeypatch.setattr(timeline, "calls_of", lambda records: many)
    first, last = browse("end")
    assert "5,000 calls" in first and "make 4999" not in first and "make 4999" in last


CART = '''\
def total(cart):
    """What the customer pays."""
    price = sum(i.price for i in cart)
{}
'''
DISCOUNT = """\
    if cart.coupon:
        price -= discount(cart)
    price += shipping(cart.address)
    return round(price, 2)"""


def test_the_picture_of_the_manual_is_current(agent, monkeypatch):
    def changes(command, *names):
        with agent.running(command):
            for name in names:
                agent.put(name, f"{agent.read(name)}# {command}\n")

    def edits(name):
        agent.writes(name, f"# {name}\n")
        agent.ends()

    agent.put("src/cart.py", CART.format("    return price"))
    agent.tidy_up()
    agent.put("src/cart.py", CART.format(DISCOUNT))
    agent.put("notes/pricing.md", "Ten percent off with a coupon.\n")
    agent.session = "4f1c9a7e"
    edits("src/search.py")
    changes("uv add httpx", "uv.lock")
    agent.runs("rm -rf ~/Documents")
    edits("tests/test_search.py")
    changes("ruff format .", "src/search.py")
    agent.session = "b82d03c5"
    edits("src/orders.py")
    changes("npm install zod", "package.json")
    edits("tests/test_orders.py")
    with agent.running("python tools/regenerate.py"):
        agent.remove("notes/pricing.md")
        agent.git("checkout", "--", "src/cart.py")
        agent.put("src/generated/api.ts", "export type Order = {};\n")
    changes("ruff check --fix src", "src/orders.py")
    agent.runs("git push --force origin main")
    changes("sed -i s/v1/v2/ README.md", "README.md")

    def at_set_times(records, calls_of=timeline.calls_of):
        order = [
            "sed",
            "git",
            "ruff check",
            "python",
            "test_orders",
            "npm",
            "orders",
            "ruff",
            "test_",
            "rm",
            "uv",
            "",
        ]
        calls = sorted(
            calls_of(records), key=lambda call: [word in call.command for word in order].index(True)
        )
        start = time.mktime((2026, 3, 12, 14, 52, 7, 0, 0, -1))
        return [
            call._replace(
                time=start - 197 * number,
                checkpoint=call.checkpoint and call.checkpoint._replace(id="7c41e09b2d"),
            )
            for number, call in enumerate(calls)
        ]

    monkeypatch.setattr(timeline, "calls_of", at_set_times)
    svg = browse("down down down", "tab down", size=(80, 24), shot=str)[-1]
    if DRAWS:
        svg = re.sub(r"(?s)\s*(@font-face \{.*?\}|<!--.*?-->)", "", svg)
        PICTURE.write_text(svg.replace("Fira Code,", "Menlo, DejaVu Sans Mono, Consolas,"), "utf-8")
    kept = PICTURE.read_text("utf-8")
    assert text_of(kept) == text_of(svg) and 'url("http' not in kept
