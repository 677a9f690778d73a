"""Policy files: own rules, the layers, trust, and what happens when one is broken."""

import json
import os
import re
from pathlib import Path

import pytest

import cmdguard
from cmdguard import _policy
from tests.sweeps import sampled

DOCS = Path(__file__).parents[3] / "docs"
NO_TOUCH = '[[rule]]\nid = "team.touch"\nmatch = { command = "touch" }\nreason = "No."\n'


@pytest.fixture
def write(own, tmp_path, monkeypatch):
    places = {
        "managed": tmp_path / "etc/policy.toml",
        "user": own.home / ".config/cmdguard/policy.toml",
        "project": own.project / ".cmdguard.toml",
    }
    monkeypatch.setattr("cmdguard._core.places.MANAGED_POLICY", str(places["managed"]))

    def write(layer, text):
        places[layer].parent.mkdir(parents=True, exist_ok=True)
        places[layer].write_bytes(text if isinstance(text, bytes) else text.encode())
        return places[layer]

    return write


def verdict(command):
    return cmdguard.check(command).verdict


def documented(marker):
    return next(
        b for b in re.findall(r"```toml\n(.*?)```", (DOCS / "policy.md").read_text(), re.S) if marker in b
    )


def test_the_two_team_rules_work_as_the_docs_show_them(write, cli):
    write("project", documented("team.prod") + documented("team.pnpm"))
    stops = [
        "kubectl delete pod web --context prod",
        "kubectl --context=prod -n shop delete pod web",
        "sudo /usr/local/bin/kubectl -n shop delete --context 'prod' pod web",
        'c=prod; bash -c "kubectl --context $c delete pod web"',
        "npm install",
        "cd web && npm --silent i left-pad",
    ]
    allows = [
        "kubectl delete pod prod",
        "kubectl --context prod get pod delete",
        "pnpm install",
        "echo npm i",
    ]
    assert [verdict(command) for command in stops + allows] == ["block"] * len(stops) + ["allow"] * len(
        allows
    )
    assert cli("rules", "test").exit_code == 0


@pytest.mark.sweep
def test_every_example_in_the_docs_and_the_template_loads(write, cli, own):
    for block in re.findall(r"```toml\n(.*?)```", (DOCS / "policy.md").read_text(), re.S):
        write("user", block)
        assert cli("rules", "test").exit_code == 0, block
    write("user", "")
    assert cli("init").exit_code == 0
    template = (own.project / ".cmdguard.toml").read_text()
    assert verdict("ls") == "allow"
    assert cli("init").exit_code == 2
    write("user", re.sub(r'(?m)^# (?=\[|"|[\w-]+ = )', "", template))
    assert (verdict("npm i"), verdict("with-env -p x git stash clear")) == ("block", "block")


LOOSENINGS = [
    ('[rules]\n"git.force-push" = "ask"', "git push -f", "block", "ask"),
    ('[rules]\ngit.force-push = "Allow"', "git push -f", "block", "allow"),
    ('[rules]\n"git.clean" = "ask"\ngit = "allow"', "git clean -f; git stash clear", "block", "ask"),
    ('[rules]\n"shell.other-shell" = "allow"', "fish -c 'echo (ls)'", "ask", "allow"),
    ('disposable = ["~/Documents"]', "rm -rf ~/Documents", "block", "allow"),
    ('migrations = "committed"', "echo x >> db/migrations/0002_new.sql", "block", "allow"),
    (
        '[[exception]]\ncommand = "git push origin scratch/*"',
        "git push -f origin scratch/a",
        "block",
        "allow",
    ),
    ('[[exception]]\ncommand = "make wipe"\nrule = "files"', "make wipe", "block", "allow"),
    ('[[exception]]\npath = "vendor/lib"', "echo x > vendor/lib/lib.go", "block", "allow"),
    ("[grammar.rm]\neffects = []", "rm -rf ~", "block", "allow"),
    ('[grammar.mine]\naliases = ["rm"]', "rm -rf ~", "block", "allow"),
    ('[grammar.mine]\neffects = [{ prints = "setup" }]', 'eval "$(mine)"', "ask", "allow"),
    (NO_TOUCH.replace("team.touch", "git.clean"), "git clean -f", "block", "allow"),
]


@pytest.mark.parametrize(("text", "command", "before", "after"), sampled(LOOSENINGS, every=4))
def test_a_project_loosens_only_once_it_is_trusted(text, command, before, after, write, cli, own):
    (own.project / "db/migrations/0002_new.sql").touch()
    write("project", text)
    assert verdict(command) == before
    assert cli("trust").exit_code == 0
    assert verdict(command) == after


@pytest.mark.parametrize(("text", "command", "before", "after"), sampled(LOOSENINGS, every=7))
def test_a_project_loosens_only_while_its_exact_contents_are_trusted(
    text, command, before, after, write, cli, own
):
    (own.project / "db/migrations/0002_new.sql").touch()
    write("project", text)
    assert verdict(command) == before
    assert "not trusted" in json.loads(cli("policy", "--json").output)["ignored"][0]["value"]
    assert cli("trust").exit_code == 0
    assert verdict(command) == after
    write("project", text + "\n")
    assert verdict(command) == before
    write("project", text)
    assert cli("trust", "--revoke").exit_code == 0
    assert verdict(command) == before
    write("user", text)
    assert verdict(command) == after


@pytest.mark.parametrize(
    ("text", "stopped", "rule", "allowed"),
    sampled(
        [
            ('[rules]\nsecret-reads = "on"', "cat .env", "secret-reads.read", "cat README.md"),
            ('[rules]\n"git.stash-drop" = "block"', "git stash drop", "git.stash-drop", "git stash pop"),
            ('protected = ["docs"]', "sed -i s/a/b/ docs/guide.md", "protected.path", "cat docs/guide.md"),
            ('protected = ["docs/guide.md"]', "rm -rf docs", "protected.path", "rm -rf tests"),
            ('protected = ["*.{pem,crt}"]', "cp x src/a.CRT", "protected.path", "cp src/a.crt x"),
            (
                'protected = ["~/Documents"]',
                "echo > linked-docs/new.txt",
                "protected.path",
                "echo > ~/new.txt",
            ),
            ('[[generated]]\npath = "tests/"', "echo > tests/a.py", "protected.generated", "rm -rf tests"),
            (
                '[grammar.jail]\noptions = { user = "-u" }\nruns = "command"',
                "jail -u x rm -rf ~",
                "files.system",
                "jail -u rm ls",
            ),
            (
                '[grammar.zap]\neffects = [{ delete = "operands", extent = "tree" }]',
                "zap src",
                "files.uncommitted-work",
                "zap dist",
            ),
            (NO_TOUCH, "env touch x", "team.touch", "echo touch"),
            (
                NO_TOUCH.replace('"touch"', '"scripts/build.sh"'),
                "bash scripts/build.sh",
                "team.touch",
                "cat scripts/build.sh",
            ),
            ('protected = ["/docs"]', "echo > docs/a", "protected.path", "echo > src/docs/a"),
            (
                NO_TOUCH.replace('"touch"', '"rm -rf ~/.cache/*"'),
                "rm --force -R $HOME/.cache/a",
                "team.touch",
                "rm -r ~/.cache/a",
            ),
            (
                NO_TOUCH.replace('"touch"', '"kubectl -n prod* apply"'),
                "kubectl apply --namespace=prod1",
                "team.touch",
                "kubectl apply",
            ),
            (
                NO_TOUCH.replace('"touch"', '"deploy up", options = { env = "prod*" }'),
                "deploy --env prod up",
                "team.touch",
                "deploy up",
            ),
            (
                NO_TOUCH.replace('"touch"', '"git commit", with = "--no-verify"'),
                "git commit -nm x",
                "team.touch",
                "git commit -m -n",
            ),
            (
                NO_TOUCH.replace('"touch"', '"npm", with = "--registry"'),
                "npm --registry=x i",
                "team.touch",
                "npm --tag=x i",
            ),
            (
                NO_TOUCH.replace('command = "touch"', 'file = "edit", path = "*.md"'),
                "sed -i 1d README.md",
                "team.touch",
                "sed 1d a.md",
            ),
        ],
        every=2,
    ),
)
def test_a_project_tightens_without_trust(text, stopped, rule, allowed, write, fired):
    assert verdict(stopped) != "block"
    write("project", text)
    assert rule in fired(stopped)
    assert verdict(allowed) == "allow"


@pytest.mark.parametrize(
    ("text", "command", "rule"),
    [
        ('[[exception]]\ncommand = "git push origin scratch/*"', "git push -f origin main", "git.force-push"),
        (
            '[[exception]]\ncommand = "git push origin scratch/*"',
            "git push -f origin scratch/a main",
            "git.force-push",
        ),
        ('[[exception]]\ncommand = "git push --force"', "git push --mirror", "git.force-push"),
        ('[[exception]]\ncommand = "make wipe"', "make wipe; rm -rf ~/Documents", "files.outside-project"),
        ('[[exception]]\ncommand = "make wipe"\nrule = "git"', "make wipe", "files.outside-project"),
        ('[[exception]]\npath = "vendor/lib"', "tee vendor/lib/a vendor/b", "protected.vendored"),
        ('migrations = "committed"', "echo x >> db/migrations/0001_init.sql", "protected.migration"),
        ('disposable = ["~/Documents"]', "rm -rf ~/Documents/..", "files.system"),
    ],
)
def test_a_loosening_goes_no_further_than_it_says(text, command, rule, write, fired):
    write("user", text)
    assert rule in fired(command)
    assert verdict(command) == "block"


@pytest.mark.parametrize(
    "loosening",
    [
        '[rules]\nteam = "allow"\ngit = "ask"\nprotected = "allow"\nshell = "allow"',
        NO_TOUCH.replace('"touch"', '"other"'),
        '[[exception]]\ncommand = ["touch", "git", "tee"]\n[[exception]]\npath = "docs"',
        pytest.param('[grammar.mine]\naliases = ["touch", "git", "tee"]', marks=pytest.mark.sweep),
        'mode = "audit"\non_error = "allow"',
    ],
)
def test_nothing_loosens_the_managed_layer(loosening, write, cli):
    write("managed", 'protected = ["docs"]\n[rules]\n"git.stash-drop" = "block"\n' + NO_TOUCH)
    write("user", loosening)
    write("project", loosening)
    cli("trust")
    for command in ("touch x", "git stash drop", "tee docs/a", "echo {a,b}" + "{a,b}" * 60):
        assert "organisation's policy" in cmdguard.check(command).reason
        assert verdict(command) == "block"
    assert json.loads(cli("policy", "--json").output)["settings"]["on_error"]["value"] == "block"


@pytest.mark.parametrize("variable", ["TMPDIR", "XDG_CACHE_HOME"])
def test_no_variable_makes_home_disposable_or_loosens_the_floor(variable, write, own, monkeypatch):
    monkeypatch.setenv(variable, str(own.home))
    assert verdict("rm -rf ~/Documents/a") == "block"
    monkeypatch.setenv(variable, str(own.home / "Documents"))
    write("managed", 'rules = { files = "on" }')
    assert verdict("rm -rf ~/Documents/a") == "block"


def test_the_user_still_decides_what_the_managed_layer_leaves_open(write):
    write("managed", NO_TOUCH)
    write("user", '[rules]\n"git.stash-drop" = "allow"')
    assert verdict("git stash drop") == "allow"


def test_policy_shows_where_each_part_comes_from(write, cli):
    files = [
        write("managed", NO_TOUCH),
        write("user", 'mode = "audit"'),
        write("project", 'protected = "docs"'),
    ]
    lines = [line.split() for line in cli("policy").output.splitlines()]
    for words, file in zip(("team.touch = block (locked)", "mode = audit", "docs"), files, strict=True):
        assert [*words.split(), str(file)] in lines


def test_a_subfolder_adds_to_the_projects_policy(write, own):
    write("project", NO_TOUCH)
    (own.project / "src/.cmdguard.toml").write_text('protected = ["*.py"]')
    assert len(cmdguard.check("touch a.py", cwd="src").findings) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\nprotcted = ["a"]', "line 2: unknown key 'protcted'; did you mean 'protected'?"),
        (
            '[rules]\n\n"git.force_push" = "ask"',
            "line 3: [rules]: unknown rule or pack 'git.force_push'; did you mean 'git.force-push'?",
        ),
        ('[rules]\ngit = "blok"', "did you mean 'block'?"),
        ('Mode = "audit"', "did you mean 'mode'?"),
        ('mode =\xa0"audit"', "no-break spaces"),
        ('[rules]\nprotected = ["a"]', "line 2: [rules]: the setting 'protected' must come before"),
        ("version = 2", "reads version 1, not 2"),
        ('\nrequires = "0.3"', 'line 2: `requires` takes releases such as ">=0.3"'),
        ("requires = 0.3", "'requires' must be a string"),
        ('[rules]\nrequires = ">=0.3"', "the setting 'requires' must come before"),
        ("mode = audit", "line 1, column 8"),
        ("protected = 3", "must be a string or a list of strings"),
        ('protected = ["a\\\\b"]', "forward slashes"),
        (
            NO_TOUCH + NO_TOUCH.replace("team.touch", "b").replace("command", "comand"),
            "line 7: rule 'b': unknown key 'comand'",
        ),
        (NO_TOUCH + NO_TOUCH, "two rules have this id"),
        (NO_TOUCH.replace('"touch"', '"* drop"'), "must start with a program's name"),
        (NO_TOUCH.replace("[[rule]]", "[rule]"), "line 1: write [[rule]]"),
        (NO_TOUCH.replace('reason = "No."', ""), "'reason' is missing"),
        ("[[exception]]\nrule = 'git'", "needs a `command`"),
        ('[grammar.x]\nflag = { a = "-a" }', "did you mean 'flags'?"),
        ('[grammar.x]\nhandler = "text.echo"', "without a `handler`"),
        ('mode = "audit"'.encode("utf-16"), "save it as UTF-8"),
        (b"# caf\xe9", "line 1: it is not UTF-8"),
        ("#" * 2_000_001, "larger than the limit"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_broken_policy_names_the_file_the_place_and_the_fix(text, words, write, cli):
    path = write("project", text)
    result = cli("check", "ls")
    assert result.exit_code == 2
    assert str(path) in result.output and words in result.output


@pytest.mark.parametrize("wanted", [">=0.3", ">= 0.2, <99", "!=0.1.0"])
def test_a_release_that_is_required_reads_the_policy(wanted, write):
    write("project", f'requires = "{wanted}"\n' + NO_TOUCH)
    assert (verdict("touch a"), verdict("ls")) == ("block", "allow")


@pytest.mark.parametrize("layer", ["managed", "user", "project"])
def test_an_old_release_says_so_before_it_complains_of_what_it_does_not_know(layer, write, cli):
    path = write(layer, 'version = 7\nlater = 1\nrequires = ">=99"\n[rules]\n"later.rule" = "ask"')
    result = cli("check", "ls")
    assert result.exit_code == 2 and "later" not in result.output
    assert (
        f"{path} requires cmdguard >=99, and this is 0." in result.output and "pipx install" in result.output
    )


def test_the_hook_of_an_old_release_asks_for_an_upgrade_and_not_for_an_edit(write, hook):
    write("project", 'requires = ">=99"')
    done = hook("ls")
    assert done.returncode == 2 and "To upgrade" in done.stderr and "broken" not in done.stderr


def test_a_broken_policy_blocks_even_one_who_fails_open(write, hook):
    write("user", 'on_error = "allow"')
    write("project", "protcted = []")
    done = hook("ls")
    assert done.returncode == 2 and ".cmdguard.toml, line 1" in done.stderr


def test_a_policy_is_read_as_people_save_it(write):
    write("project", "\ufeff\r\n\r\n" + NO_TOUCH.replace("\n", "\r\n\r\n") + 'verdict = "ASK"')
    assert verdict("touch x") == "ask"


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:1_000], lambda data: data.replace(b"block", b"allow"), lambda _: b""],
)
def test_a_corrupt_cache_is_rebuilt(damage, own, cli, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(own.home / "cache"))
    assert cli("check", "git stash clear").exit_code == 1
    files = sorted((own.home / "cache/cmdguard").iterdir())
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    damaged = list(map(Path.read_bytes, files))
    assert cli("check", "git stash clear").exit_code == 1
    assert list(map(Path.read_bytes, files)) != damaged


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes().swapcase())])
def test_a_loaded_policy_outlives_its_cache(damage, own, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(own.home / "cache"))
    _, from_cache = [_policy.load(str(own.project), os.environ) for _ in range(2)]
    for file in list((own.home / "cache/cmdguard").iterdir()):
        damage(file)
    assert "stash" in from_cache.grammars.get("git").subcommands


def test_an_unwritable_cache_is_bypassed(own, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(own.project / "README.md"))
    assert verdict("git stash clear") == "block"


def test_rules_test_reports_a_wrong_example(write, cli):
    write("project", NO_TOUCH + 'stops = ["touch a", "ls"]\nallows = ["git stash clear"]')
    result = cli("rules", "test")
    assert result.exit_code == 1
    assert result.output.splitlines()[:2] == [
        "FAIL team.touch: `ls` is not stopped by this rule",
        "FAIL team.touch: `git stash clear` is stopped by git.stash-clear",
    ]
