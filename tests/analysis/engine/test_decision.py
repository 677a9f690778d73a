"""What the analysis hands on, so that nothing above it reads the command's text again."""

import pytest

from cmdguard._analysis.facts import Facts
from cmdguard._core.model import Action
from cmdguard._core.values import shown
from cmdguard._policy.judge import judge


@pytest.fixture
def decide(policy):
    return lambda text, shell="bash": judge(
        Action(text, "/app", "/app", "/me", languages=(shell,)), policy, Facts()
    )


@pytest.mark.parametrize(
    ("command", "shell", "folder"),
    [
        ("ls", "bash", "/app"),
        ("cd src; cd ../lib && make", "bash", "/app/lib"),
        ("(cd src); sh -c 'cd lib'", "bash", "/app"),
        ("go() { cd ~/$1; }; go src", "zsh", "/me/src"),
        ("pushd src; cd lib; popd", "bash", "/app"),
        ('cd "$(pick)"', "bash", ""),
        ("Set-Location src", "powershell", "/app/src"),
        ("cd src", "cmd", "/app/src"),
    ],
)
def test_the_last_folder(command, shell, folder, decide):
    assert decide(command, shell).last_folder == folder


@pytest.mark.parametrize(
    ("command", "may_repeat"),
    [
        ("mark; echo nothing more to do", False),
        ("for i in 1; do mark; done; for i in 1 2; do :; done; mark", False),
        ("for i in 1 2; do sudo mark; done", True),
        ("while mark; do :; done", True),
        ("f() { sh -c mark; }; for i in *; do f; done", True),
        ("f() { mark; more && f; }; f", True),
        ("zsh -c 'repeat 2 mark'", True),
        ("echo a b | xargs mark", False),
        ("echo a b | xargs -n 1 mark", True),
        ("find . -exec mark {} ';'", True),
    ],
)
def test_a_call_knows_that_it_may_repeat(command, may_repeat, decide):
    calls = [call for call in decide(command).calls if shown(call.argv[0]) == "mark"]
    assert calls and any(call.may_repeat for call in calls) == may_repeat


@pytest.mark.parametrize(
    ("command", "shell", "leaves_running"),
    [
        ("make && make test", "bash", False),
        ("nohup serve >log 2>&1 &", "bash", True),
        ("a & b & wait", "bash", False),
        ("a & b & wait $!", "bash", True),
        ("(serve &); wait", "bash", True),
        ("sh -c 'serve &'", "zsh", True),
        ("ssh host 'serve &'", "bash", False),
        ("setsid -f serve", "bash", True),
        ("tmux new -d serve", "bash", True),
        ("Start-Process serve", "powershell", True),
    ],
)
def test_a_program_that_is_left_running(command, shell, leaves_running, decide):
    assert decide(command, shell).leaves_running == leaves_running
