"""No secret reaches the log, all else does, and a replay gives the same verdicts."""

import json

import pytest

import cmdguard
from cmdguard._agent import audit
from cmdguard._agent.audit import entries
from cmdguard._agent.process import call
from tests.sweeps import sampled

SECRET = "s3cr3tValue0123456789abcd"


@pytest.fixture
def logged(here, tmp_path):
    def line(command):
        event = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(here.project)}
        environ = here.environ | {"XDG_STATE_HOME": str(tmp_path / "state")}
        entry = call.respond(call.Request(json.dumps(event).encode(), environ, "/")).entry
        return entries.line(entry, here.environ)

    return line


@pytest.mark.parametrize(
    "command",
    sampled(
        [
            "API_TOKEN={} npm publish",
            "export DB_PASSWORD='{} and more'",
            'PGPASSWORD="{}" psql',
            "aws configure set aws_secret_access_key {}",
            "curl -H 'Authorization: Bearer {}' localhost",
            'curl -H "X-Api-Key: {}" localhost',
            "curl -u admin:{} localhost",
            "curl -sSu 'admin:{}' localhost",
            "curl --user=admin:{} localhost",
            'curl -d \'{{"password": "{}"}}\' localhost',
            'curl -d "{{\\"apiKey\\":\\"{}\\"}}" localhost',
            "curl 'localhost/?a=1&access_token={}&b=2'",
            "psql postgres://app:{}@db/shop",
            "psql 'postgres://app:a@{}@db/shop'",
            "mysql -u root -p{} shop",
            "mysql -u root -p'a b'{} shop",
            'mysql -p"it\'s {}" shop',
            "x={}; mysql -p$x shop",
            "ssh db 'sudo mysql -p{} shop'",
            "if false; then /usr/bin/zip -P {} a.zip a; fi",
            "cat > /tmp/later.sh <<'E'\nsqlcmd -P \"{}\"\nE",
            "tool --api-key {} run",
            "tool --password={}",
            "gh secret set NAME --body {}",
            "sshpass -p {} ssh host",
            "docker login -u me -p {}",
            "redis-cli -a {} ping",
            "openssl pkcs12 -passin pass:{} -in a.p12",
            "kubectl create secret generic db --from-literal=word={}",
            "echo {} | docker login --password-stdin",
            "sudo -S true <<< {}",
            "psql -c \"alter user app password '{}'\"",
            "az postgres server create -n db -u admin -p {}",
            "knife ssh -P {} name:web uptime",
            "acmectl connect -h db -u admin -p {} shop",
            "if false; then acmectl --user admin -P {}; fi",
            "API_TOKEN=\"abc\"'{}' make test",
            "API_TOKEN=abc'{}'x make test",
            "PASSWORD='it'\\''s {}' make",
            "PASSWORD='it'\"'\"'s {}' make",
            "tool --password \"$PREFIX\"'{}'",
            'python -c \'password = "abc" + "{}"\'',
            "PASSWORD=a\\ {} make",
            "TOKEN=''{} make",
            "TOKEN=${{PREFIX}}{} make",
            "curl -H 'X-Api-Key: '\"{}\" localhost",
            "curl -H \"Authorization: Bearer \"'{}' localhost",
            "fly secrets set A=1 B={}",
            "DB_CREDS={} make",
            "WIFI_PSK={} make",
            "PRIVATE={} make",
            "WALLET_SEED='{} cat dog' make",
            "curl -d 'user=dev&pwd={}' localhost",
            "influx -password {}",
            "expdp scott/{} directory=dumps",
            "poetry config http-basic.mirror dev {}",
            "pdftk in.pdf input_pw {} output out.pdf",
            "TOKEN={0}; echo {0}",
            "TOKEN={}; rm -rf /srv/$TOKEN",
            "echo ghp_{}",
            "echo sk-ant-{}",
            "echo newvendor_live_{}",
            "cat > key <<E\n-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\nE",
            "cat > key <<E\n-----BEGIN RSA PRIVATE KEY-----\n{}\nE",
        ],
        every=2,
    ),
)
def test_a_secret_goes_and_what_follows_it_is_still_judged(command, logged, fired):
    command = command.format(SECRET) + "\ngit stash clear"
    line = logged(command)
    assert SECRET.encode() not in line and b"REDACTED" in line
    assert fired(json.loads(line)["command"]) == fired(command) >= {"git.stash-clear"}


@pytest.mark.parametrize(
    "command",
    [
        'TOKEN=$(cat file) API_KEY="$KEY" run',
        'rm -rf "${KEY_DIR:?}"/* ${TOKEN:-x} ${TOKEN:+y}',
        'KEY_DIR=dist; PWD=/srv; mysql -p"$PW" shop',
        "git log --author=me --grep keyboard=1",
        "mkdir -p build && mysql -P 3306 -p shop && ssh -p 22 host",
        "docker run -p 80:80 web",
        "git clone ssh://git@host:22/repo",
        "curl http://localhost:8080/users/me@example.com",
        "pytest tests/test_auth.py::test_token -k password",
        "docker login --password-stdin registry",
        'grep "token:" src; echo "done"',
        "git show 0f5c1d2e3a4b5c6d7e8f90123456789abcdef012",
        "git config user.name Dev",
        "sudo -u app mkdir -p build/out && journalctl -u web -p err && git log -u -p src",
        "acmectl serve -u app -p 8080:80; acmectl -u app -p ./plugins",
        "COMMIT=0f5c1d2e3a4b5c6d7e8f90123456789abcdef012 CLASS=TestHttp2ServerWith404Pages make",
        "GOPRIVATE=example.com/team PRIVATE=true PRIVATE_NET=lan make",
        'SKIP_AUTH=true; [ "$BYPASS" = 1 ]',
        "KEY=~/.ssh/id_rsa; curl -F key=@$KEY -F token=@token.txt localhost",
        "git log --show-signature 2>&1 && echo PASS: signed",
    ],
)
def test_what_is_no_secret_is_kept(command, logged):
    assert json.loads(logged(command))["command"] == command


@pytest.mark.parametrize("value", ["q8Zr2LmX0vTb7KpW4nYc9HdF", "9f86d081884c7d659a2feaa0c55ad015"])
@pytest.mark.parametrize("command", ["STRIPE={} make", "tool --license={}", "curl -H 'X-Acme: {}' localhost"])
def test_a_random_value_goes_whatever_its_name(command, value, logged):
    assert json.loads(logged(command.format(value)))["command"] == command.format("REDACTED")


def test_a_secret_of_the_environment_goes_under_any_name(own, logged):
    own.environ["ACME_TOKEN"] = "correct-horse-battery"
    assert json.loads(logged("acme login correct-horse-battery"))["command"] == "acme login REDACTED"


@pytest.mark.parametrize("name", ["API_KEY", "TENANT"])
@pytest.mark.parametrize(
    "command", ['rm -rf "/var/lib/${}"', 'cd "/srv/${}" && git stash clear', "dropdb ${}"]
)
def test_a_sourced_setting_reaches_no_reason_and_no_fact(name, command, own, logged):
    (own.project / ".env").write_text(f"OTHER=tiger\n{name}=made-up-42\n")
    line = logged(". ./.env; " + command.format(name))
    assert json.loads(line)["verdict"] != "allow" and b"tiger" not in line
    is_the_target = (name, command) == ("TENANT", "dropdb ${}")
    assert (b"made-up-42" in line) == is_the_target


def test_the_model_is_not_told_a_sourced_secret(own):
    (own.project / ".env").write_text("API_KEY=made-up-42\n")
    assert "/var/lib/REDACTED" in cmdguard.check('. ./.env; rm -rf "/var/lib/$API_KEY"').reason


def test_a_password_that_is_also_a_name_goes_only_where_it_is_a_password(logged):
    assert json.loads(logged("mysql -u shop -pshop shop"))["command"] == "mysql -u shop -pREDACTED shop"


@pytest.mark.parametrize("name", [".env", "settings.sh", "prod.conf"])
@pytest.mark.parametrize(("folder", "verdict"), [("dist", "allow"), ("src", "block")])
def test_of_a_settings_file_only_what_the_verdict_hangs_on_is_kept(name, folder, verdict, own, logged, cli):
    (own.project / name).write_text(f"# once {SECRET}\nONE=tiger\nexport OUT={folder}\nTWO='a\n{SECRET}=b'\n")
    line = logged(f'. ./{name}; rm -rf "$OUT"/*')
    assert json.loads(line)["verdict"] == verdict
    assert SECRET.encode() not in line and b"tiger" not in line
    audit.append(line, own.environ)
    replay = json.loads(cli("replay", "--json").output)
    assert (replay["replayed"], replay["changes"]) == (1, [])


def test_no_secret_reaches_the_log_by_another_field(own, hook):
    (own.project / "x.sh").write_text(f"TOKEN={SECRET}\necho one\nmysql -p{SECRET}\n")
    command = f". ./x.sh; git push -f https://me:{SECRET}@localhost/x"
    hook({"tool_name": "exec", "tool_input": {"command": command, "env": {"GH_TOKEN": SECRET}}})
    log = (own.home / ".local/state/cmdguard/log.jsonl").read_text()
    assert "git.force-push" in log and "echo one" in log and SECRET not in log


def test_a_policy_can_mark_a_programs_secret_and_a_broken_one_leaks_none(own, logged):
    policy = own.home / ".config/cmdguard/policy.toml"
    policy.parent.mkdir(parents=True)
    policy.write_text('[grammar."acme login"]\nsecrets = ["-k SECRET"]')
    assert json.loads(logged("acme login -k one; acme list -k two"))["command"].endswith(
        "REDACTED; acme list -k two"
    )
    policy.write_text('[grammar.acme]\nsecrets = ["-k"]')
    line = json.loads(logged(f"mysql -p{SECRET}"))
    assert "must end in SECRET" in line["error"] and line["command"] == "mysql -pREDACTED"


def test_an_untrusted_project_cannot_hide_commands_from_the_log(own, logged):
    (own.project / ".cmdguard.toml").write_text('[grammar.acme]\nsecrets = ["... SECRET"]')
    assert json.loads(logged("acme wipe"))["command"] == "acme wipe"
