"""Where a call acts, and whether that is disposable. Each pass stands beside a neighbour that must stop."""

import json

import pytest

import cmdguard

DROP, TABLE, ROWS, RESET = "data.drop-database", "data.drop-table", "data.every-row", "data.framework-reset"
VOLUMES, CLUSTER, HARD = "containers.delete-volumes", "containers.delete-cluster-data", "git.reset-hard"
LOCAL, REMOTE = "postgres://app:pw@localhost/app_test", "postgres://app:pw@db.example.com/app_test"


def rows(text):
    """Lines of `RULE command`, where the rule `-` is a pass."""
    lines = [line.split(None, 1) for line in text.strip().splitlines()]
    return [(command, None if rule == "-" else globals().get(rule, rule)) for rule, command in lines]


def assert_fires(fired, command, rule):
    assert fired(command) == set() if rule is None else rule in fired(command)


@pytest.fixture
def write(own):
    def files(texts):
        for name, text in texts.items():
            path = own.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    return files


@pytest.mark.parametrize(
    ("command", "rule"),
    rows(rf"""
-       dropdb app_test
-       dropdb -U app --if-exists AppTest
-       sudo -u postgres dropdb test
-       dropdb "app_test_$$"
-       dropdb "${{NAME:-app_test}}"
-       for db in a_test b_test; do dropdb $db; done
DROP    for db in a_test b; do dropdb $db; done
DROP    dropdb contest
DROP    dropdb "app_test$N"
DROP    dropdb "$NAME"
DROP    dropdb -h db.example.com app_test
DROP    dropdb $FLAGS app_test
DROP    PGHOST=db.example.com dropdb app_test
-       PGHOST=db.example.com dropdb -h localhost app_test
-       PGHOST=/var/run/postgresql dropdb app_test
DROP    if [ -n "$A" ]; then export PGHOST=db.example.com; else export PGHOST=localhost; fi; dropdb app_test
DROP    export $(cat "$FILE"); dropdb app_test
DROP    source missing.sh; dropdb app_test
DROP    doppler run -- dropdb app_test
DROP    PGSERVICE=main psql -c 'DROP SCHEMA public'
-       PGDATABASE=app_test psql -c 'TRUNCATE users'
-       psql {LOCAL} -c 'TRUNCATE public.users'
-       psql "postgres://app:$PW@localhost:5433/app_test?sslmode=disable" -c 'TRUNCATE users'
-       psql 'host=localhost dbname=app_test password=x' -c 'TRUNCATE users'
ROWS    psql 'hostaddr=192.0.2.1 host=localhost dbname=app_test' -c 'TRUNCATE users'
ROWS    psql 'postgres://localhost/app_test?host=db.example.com' -c 'TRUNCATE users'
ROWS    psql 'postgres://localhost/app_test?dbname=app' -c 'TRUNCATE users'
ROWS    psql postgres://localhost,db.example.com/app_test -c 'TRUNCATE users'
ROWS    psql -h localhost {REMOTE} -c 'TRUNCATE users'
ROWS    psql postgres://localhost:pw@db.example.com/app_test -c 'TRUNCATE users'
ROWS    psql -U test app -c 'TRUNCATE test'
ROWS    psql "$SERVER/app_test" -c 'TRUNCATE users'
ROWS    psql app_test -c '\c app' -c 'TRUNCATE users'
ROWS    psql app_test -c '\c app_test app db.example.com' -c 'TRUNCATE users'
-       echo 'TRUNCATE users' | psql app_test
-       psql app_test < db/reset.sql
-       psql -c 'DROP DATABASE a_test' -c 'CREATE DATABASE a_test'
DROP    psql -c 'DROP DATABASE a_test' -c 'DROP DATABASE a'
-       pg_restore --clean -d app_test app.dump
data.restore-over pg_restore --clean --create -d app_test app.dump
-       mysql -uroot -psecret -e 'USE shop_test; TRUNCATE carts'
ROWS    mysql shop_test -e 'USE shop; TRUNCATE carts'
-       mysql -e 'DROP TABLE shop_test.carts'
DROP    mysql shop_test -e 'DROP SCHEMA shop'
TABLE   mysql --login-path=live shop_test -e 'DROP TABLE carts'
-       mysqladmin -f drop shop_test
DROP    mysqladmin -h db.example.com drop shop_test
-       mongosh shop_test --eval 'db.dropDatabase()'
-       mongosh mongodb://localhost:27017/shop_test --eval 'db.users.drop()'
DROP    mongosh --eval 'db.dropDatabase()'
DROP    mongosh db.example.com/shop_test --eval 'db.dropDatabase()'
DROP    mongosh shop_test --eval 'db.getSiblingDB("shop").dropDatabase()'
data.flush redis-cli -n 15 FLUSHDB
-       sqlite3 db/test.sqlite3 'DROP TABLE users'
TABLE   sqlite3 test/app.db 'DROP TABLE users'
TABLE   sqlite3 test.db "ATTACH 'data/app.db' AS a; DROP TABLE users"
-       docker exec db dropdb -U app app_test
-       docker exec db sh -c 'mysql shop_test -e "TRUNCATE carts"'
DROP    docker exec db dropdb -h db.example.com app_test
DROP    docker -H ssh://db.example.com exec db dropdb app_test
DROP    docker --context live compose exec db dropdb app_test
DROP    kubectl exec db-0 -- dropdb app_test
DROP    ssh db.example.com dropdb app_test
DROP    ssh db.example.com docker exec db dropdb app_test
-       DATABASE_URL={LOCAL} diesel database reset
-       dbmate --url {LOCAL} drop
-       migrate -path db -database {LOCAL} drop
-       flyway -url=jdbc:postgresql://localhost/app_test clean
RESET   flyway -url=jdbc:postgresql://db.example.com/app_test clean
RESET   RAILS_ENV=test rails db:drop
RESET   DATABASE_URL={LOCAL} rails db:drop:all
RESET   DATABASE_URL={REMOTE} npx prisma migrate reset
-       sudo -u postgres createdb probe && sudo -u postgres dropdb probe
-       set -e; createdb -O app probe; psql probe -c 'TRUNCATE t'; dropdb probe
-       createdb probe || exit 1; bash -c 'dropdb probe'
DROP    createdb probe || true; dropdb probe
DROP    createdb probe | cat && dropdb probe
DROP    bash -c 'createdb probe; true' && dropdb probe
DROP    createdb -T app probe && dropdb app
DROP    createdb probe && dropdb -h db.example.com probe
-       kubectl --context live create ns probe && kubectl --context live delete ns probe
CLUSTER kubectl --context live create ns probe && kubectl --context live delete ns probe shop
CLUSTER kubectl --context live create ns a --dry-run=client && kubectl --context live delete ns a
-       kubectl --context k3d-dev delete pvc --all
-       helm --kube-context kind-kind uninstall shop
-       kind create cluster --name e2e && kubectl delete ns shop
CLUSTER kind create cluster --name e2e; kubectl delete ns shop
CLUSTER kubectl --context kindred delete ns shop
CLUSTER kubectl --context kind-e2e --server https://k8s.example.com delete ns shop
-       COMPOSE_PROJECT_NAME=shop_test docker-compose down -v
VOLUMES docker compose -p latest down -v
VOLUMES docker compose -f compose.test.yml down -v
VOLUMES DOCKER_HOST=ssh://db.example.com docker compose -p shop-test down -v
VOLUMES docker volume rm test
-       AWS_ENDPOINT_URL=http://localhost:4566 aws dynamodb delete-table --table-name users
-       aws dynamodb delete-table --table-name users --endpoint-url http://127.0.0.1:8000
cloud.destroy AWS_ENDPOINT_URL_SQS=http://localhost:4566 aws dynamodb delete-table --table-name users
cloud.destroy aws --endpoint-url http://localhost:9000 s3 rb s3://media --force
cloud.destroy aws --endpoint-url http://s3.example.com:4566 s3 rb s3://media --force
-       CLOUDSDK_API_ENDPOINT_OVERRIDES_SPANNER=http://localhost:9020/ gcloud spanner instances delete a
cloud.destroy SPANNER_EMULATOR_HOST=localhost:9010 gcloud spanner instances delete a
-       az storage container delete -n media --connection-string UseDevelopmentStorage=true
infra.destroy AWS_ENDPOINT_URL=http://localhost:4566 terraform destroy
-       cd "$(mktemp -d)" && git init && git clean -fdx && git stash clear
HARD    cd /tmp/repro; git reset --hard
-       cd /tmp/repro; git branch -D old
HARD    git -C /tmp/repro --git-dir ~/app/.git reset --hard
HARD    GIT_WORK_TREE=~/app git -C /tmp/repro reset --hard
HARD    ln -s ~/app /tmp/repro && git -C /tmp/repro reset --hard
HARD    git -C "$REPO" reset --hard
HARD    git -C ../other-project reset --hard
-       git clone --depth 1 -b v1 https://example.com/lib.git && git -C lib reset --hard
HARD    git clone https://example.com/lib.git && git reset --hard
-       git clone https://example.com/lib.git ~/lib && rm -rf ~/lib
-       git worktree add ../probe && git -C ../probe reset --hard && git worktree remove --force ../probe
git.stash-clear git worktree add ../probe && git -C ../probe stash clear
git.stash-clear git worktree add /tmp/probe; git -C /tmp/probe stash clear
-       rm -rf ~/work/*/.venv
files.outside-project rm -rf ../other-project/node_modules
files.outside-project rm -rf ../other-project/node_modules/../src
files.outside-project rm -rf ~/.gradle
files.outside-project rm -rf /usr/local/lib/node_modules
-       chroot /tmp/image rm -rf /usr
files.system chroot /mnt rm -rf /
machine.write-device chroot /tmp/image dd if=/dev/zero of=/dev/sda
files.system rm -rf "$(cd .. && pwd)"
-       mkdir ~/probe && rm -rf ~/probe
files.outside-project mkdir -p ~/Documents && rm -rf ~/Documents
files.outside-project mkdir ~/probe && mv ~/Documents/* ~/probe && rm -rf ~/probe
"""),
)
def test_options_and_variables_settle_the_target(command, rule, fired):
    assert_fires(fired, command, rule)


@pytest.mark.parametrize(
    ("variables", "command", "rule"),
    [
        ({"URL": LOCAL}, "psql $URL -c 'TRUNCATE users'", None),
        ({"URL": REMOTE}, "psql \"$URL\" -c 'TRUNCATE users'", ROWS),
        ({"URL": LOCAL}, "read URL; psql $URL -c 'TRUNCATE users'", ROWS),
        ({"URL": LOCAL}, "URL=$(cat \"$F\"); psql $URL -c 'TRUNCATE users'", ROWS),
        ({"NAME": "app"}, 'dropdb "${NAME:-app_test}"', DROP),
        ({"PGHOST": "db.example.com"}, "unset PGHOST; dropdb app_test", None),
        ({"PGHOST": "db.example.com"}, "env -u PGHOST dropdb app_test", None),
        ({"PGHOST": "localhost"}, "PGHOST=db.example.com; dropdb app_test", DROP),
        ({"PGHOST": "db.example.com"}, "docker exec db dropdb app_test", None),
    ],
)
def test_the_hooks_own_variables_count(variables, command, rule, fired, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert_fires(fired, command, rule)


RAILS = """\
default: &default
  adapter: postgresql
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
  host: <%= ENV.fetch("DB_HOST", "localhost") %>
  password: <%= Rails.application.credentials.dig(:db, :password) %>
development: {<<: *default, database: app_development}
test:
  <<: *default
  database: app_test<%= ENV["TEST_ENV_NUMBER"] %>
staging:
  primary: {<<: *default, database: app_test}
  animals: {<<: *default, database: animals}
"""
DJANGO = """\
import os
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ.get("DB", "app")}}
"""
KNEX = """\
const shared = { client: 'pg' };
module.exports = {
  development: { ...shared, connection: { database: 'app' } },
  test: { ...shared, connection: { host: process.env.DB_HOST || '127.0.0.1', database: 'app_test' } },
  ci: { connection: process.env.CI_URL },
  other: { connection: { database: 'app_test', ...overrides } },
};
"""
KUBECONFIG = """\
current-context: kind-e2e
clusters:
- {name: near, cluster: {server: "https://127.0.0.1:6443"}}
- {name: far, cluster: {server: "https://k8s.example.com"}}
contexts:
- {name: kind-e2e, context: {cluster: near}}
- {name: kind-shared, context: {cluster: far}}
"""
COMPOSE = "services: {db: {image: postgres}}\nvolumes:\n  %s\n"
PROJECTS = {
    "rails": (
        {"config/database.yml": RAILS, ".env": "DATABASE_URL=postgres://localhost/app\n"},
        """
-       RAILS_ENV=test bin/rails db:reset
-       bundle exec rake db:drop RAILS_ENV=test
RESET   bin/rails db:drop
RESET   RAILS_ENV=test; bin/rails db:drop
RESET   RAILS_ENV=test DB_HOST=db.example.com bin/rails db:drop
RESET   RAILS_ENV=staging bin/rails db:drop
RESET   cp live.yml config/database.yml && RAILS_ENV=test bin/rails db:drop
RESET   docker exec web rails db:drop RAILS_ENV=test""",
    ),
    "rails with dotenv": (
        {"config/database.yml": RAILS, "Gemfile": "gem 'dotenv-rails'\n", ".env": f"DATABASE_URL={REMOTE}\n"},
        "RESET RAILS_ENV=test bin/rails db:drop",
    ),
    "django": (
        {
            "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.base')\n",
            "site/base.py": DJANGO,
            "site/test.py": DJANGO + "DATABASES['default']['NAME'] = 'app_test'\n",
            "site/local.py": DJANGO.replace('"app"', '"app_test"') + "if X:\n    DATABASES.update(Y)\n",
            "site/part.py": "from .base import *\nDATABASES['default']['NAME'] = 'app_test'\n",
        },
        """
-       python manage.py flush --settings site.test
-       DB=app_test python manage.py flush
RESET   python manage.py flush
RESET   python manage.py flush --settings site.local
-       python manage.py flush --settings site.part
RESET   python manage.py flush --settings site.test --database other""",
    ),
    "prisma": (
        {
            "prisma/schema.prisma": 'datasource db {\n  provider = "postgresql"\n  url = env("PG_URL")\n}\n',
            ".env": "PG_URL=postgres://localhost/app\n",
            ".env.test": '\ufeff# T\r\n\r\nexport N=app_test\r\nPG_URL="postgres://localhost/${N}" # a\r\n',
        },
        f"""
-       dotenv -e .env.test -- npx prisma migrate reset --force
-       PG_URL={LOCAL} npx prisma migrate reset --force
RESET   DATABASE_URL={LOCAL} npx prisma migrate reset --force
RESET   dotenv -- npx prisma migrate reset --force""",
    ),
    "laravel": (
        {".env": "DB_DATABASE=app\n", ".env.testing": "DB_CONNECTION=sqlite\nDB_DATABASE=database/test.db\n"},
        """
-       APP_ENV=testing php artisan migrate:fresh
RESET   DB_DATABASE=app php artisan migrate:fresh --env=testing
RESET   php artisan migrate:fresh --env=testing --database=live""",
    ),
    "laravel, cached": (
        {
            ".env.testing": "DB_DATABASE=app_test\n",
            "bootstrap/cache/config.php": "<?php return ['database'=>1];",
        },
        "RESET php artisan migrate:fresh --env=testing",
    ),
    "symfony": (
        {
            ".env": "APP_ENV=dev\nDATABASE_URL=mysql://a:b@127.0.0.1/app\n",
            "config/packages/doctrine.yaml": "when@test:\n doctrine: {dbal: {dbname_suffix: _test%env(T)%}}",
        },
        """
-       php bin/console doctrine:database:drop --force --env=test
RESET   php bin/console doctrine:database:drop --force""",
    ),
    "knex and sequelize": (
        {
            "knexfile.js": KNEX,
            "config/config.json": json.dumps({"test": {"database": "app_test", "host": "127.0.0.1"}}),
        },
        f"""
-       npx knex migrate:rollback --all --env test
-       CI_URL={LOCAL} NODE_ENV=ci npx knex migrate:rollback --all
RESET   npx knex migrate:rollback --all
RESET   npx knex migrate:rollback --all --env other
RESET   DB_HOST=db.example.com npx knex migrate:rollback --all --env test
-       NODE_ENV=test npx sequelize db:drop
RESET   npx sequelize db:drop""",
    ),
    "ecto": (
        {"config/test.exs": 'config :a, Repo,\n  database: "a_test#{System.get_env("P")}",\n  pool: X\n'},
        "- MIX_ENV=test mix ecto.reset\nRESET mix ecto.reset",
    ),
    "clients": (
        {"../.my.cnf": "[client]\nhost = db.example.com\n", "../.pg_service.conf": "[t]\ndbname=app_test\n"},
        """
ROWS    mysql shop_test -e 'TRUNCATE carts'
-       mysql -h localhost shop_test -e 'TRUNCATE carts'
-       PGSERVICE=t psql -c 'TRUNCATE users'""",
    ),
    "kubernetes": (
        {"../.kube/config": KUBECONFIG, "live.yaml": "current-context: live\n"},
        """
-       helm uninstall shop
CLUSTER kubectl --context kind-shared delete ns shop
CLUSTER KUBECONFIG=live.yaml:~/.kube/config kubectl delete ns shop
CLUSTER kubectl config use-context live && kubectl delete ns shop
CLUSTER aws eks update-kubeconfig --name live; kubectl delete ns shop
CLUSTER kubectl $FLAGS delete ns shop
CLUSTER ssh example.com kubectl delete ns shop""",
    ),
    "compose": (
        {
            "compose.yml": COMPOSE % "data: {name: shop-data}",
            "compose.test.yml": COMPOSE % "other: {name: shop-data}",
            "tests/compose.e2e.yml": COMPOSE % "data:",
        },
        """
-       docker compose -f tests/compose.e2e.yml down -v
-       docker compose exec web dropdb -h db app_test
DROP    docker compose exec web dropdb -h live app_test
VOLUMES docker compose -f compose.test.yml down -v
VOLUMES docker compose -p shop-test down -v
VOLUMES docker compose -f compose.yml -f tests/compose.e2e.yml down -v""",
    ),
    "malformed": (
        {"config/database.yml": "test: [", "../.kube/config": b"\xff\0", ".env": 'A="open\nDATABASE_URL=x\n'},
        """
RESET   RAILS_ENV=test rails db:drop
RESET   npx prisma migrate reset
CLUSTER kubectl --context kind-e2e delete ns shop""",
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_tools_own_configuration_settles_the_target(name, write, fired):
    files, table = PROJECTS[name]
    write(files)
    decided = [(command, cmdguard.check(command).findings) for command, _ in rows(table)]
    assert [(command, findings[0].rule if findings else None) for command, findings in decided] == rows(table)


@pytest.mark.parametrize(
    ("command", "rule"),
    rows("""
-       dropdb app_dev
DROP    dropdb -h db.example.com app_dev
-       dropdb -h ci.example.com scratch_7
DROP    dropdb -h ci.example.com app
-       redis-cli -n 15 FLUSHDB
data.flush redis-cli -n 15 FLUSHALL
-       kubectl --context sandbox-eu delete ns shop
-       terraform workspace select sandbox-1 && terraform destroy
infra.destroy terraform workspace select sandbox-1; terraform destroy
infra.discard-state TF_WORKSPACE=sandbox-1 terraform workspace delete -force live
-       aws --profile sandbox-1 s3 rb s3://media --force
-       gcloud --project sandbox-1 sql instances delete db
cloud.destroy gcloud --project sandbox-1 projects delete live
"""),
)
def test_the_user_lists_more_disposable_targets(command, rule, fired, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('disposable_targets = ["app_dev", "ci.example.com/scratch_*", "15", "sandbox-*"]')
    assert_fires(lambda text: fired(text, policy=policy), command, rule)


def test_an_untrusted_project_lists_none(write, fired):
    write({".cmdguard.toml": 'disposable_targets = ["app_dev"]'})
    assert fired("dropdb app_dev") == {DROP}


@pytest.mark.parametrize(
    ("match", "stopped", "passed"),
    [
        ('command = "psql", target = "*.example.com"', "psql -h db.example.com a", "psql a"),
        ('operation = "sql.*", target = "app_test"', "dropdb app_test", "dropdb other_test"),
        ('command = "terraform plan", target = "default"', "terraform plan", "TF_WORKSPACE=a terraform plan"),
        (
            'command = "git push", branch = "main"',
            "git checkout -b a; git push",
            "git checkout -b a && git push",
        ),
        (
            'command = "git push", branch = "rel/*"',
            "git switch rel/1 && git push",
            "git checkout docs && git push",
        ),
        ('command = "npm", env = { A = "x*", B = "1" }', "export A=xy; B=1 npm test", "A=xy npm test"),
        ('command = "npm", env = { HOME = "/*" }', "npm test", "env -u HOME npm test"),
    ],
)
def test_a_teams_rule_sees_the_context(match, stopped, passed, fired, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(f'[[rule]]\nid = "team.a"\nreason = "No."\nmatch = {{ {match} }}\n')
    assert (fired(stopped, policy=policy), fired(passed, policy=policy)) == ({"team.a"}, set())


@pytest.mark.parametrize(
    "command",
    [
        "npx prisma migrate reset",
        "psql $OTHER -c 'TRUNCATE users'",
        "psql postgres://app:hunter2@db.example.com/shop -c 'TRUNCATE users'",
        "PGPASSWORD=hunter2 psql \"postgres://app:$P@db.example.com/shop\" -c 'TRUNCATE users'",
        "mysql -h db.example.com -phunter2 shop -e 'TRUNCATE users'",
        "PGPASSWORD=hunter2 dropdb -h db.example.com shop",
        "DATABASE_URL=postgres://app:hunter2@db.example.com/shop npx prisma migrate reset",
    ],
)
def test_a_reason_names_the_target_and_never_its_password(command, write, own, hook, cli, monkeypatch):
    write({".env": "DATABASE_URL=postgres://app:hunter2/#@db.example.com/shop?password=hunter2\n"})
    monkeypatch.setenv("OTHER", "host=db.example.com password='hunter2 hunter2' dbname=shop")
    monkeypatch.setenv("P", "hunter2")
    done = hook(command)
    assert "the database shop on db.example.com" in done.stdout + done.stderr
    log = (own.home / ".local/state/cmdguard/log.jsonl").read_text()
    assert "hunter2" not in done.stdout + done.stderr + log


def test_a_replay_uses_the_recorded_target(write, own, hook, cli):
    write({".env": f"DATABASE_URL={LOCAL}\n"})
    assert hook("npx prisma migrate reset").returncode == 0
    write({".env": f"DATABASE_URL={REMOTE}\n"})
    assert cli("replay").exit_code == 0
    assert not cmdguard.check("npx prisma migrate reset")


def test_what_is_disposable_for_the_hook_is_so_for_the_linter(write, cli):
    lines = ["dropdb app_test", "RAILS_ENV=test rails db:drop", "rails db:drop", "dropdb app"]
    write({"config/database.yml": RAILS, "ci.sh": "\n".join(lines)})
    output = cli("lint", "ci.sh").output
    assert [number for number in range(1, 5) if f"ci.sh:{number}:" in output] == [3, 4]


@pytest.mark.parametrize("sign", ["node_modules/a/index.js", "package.json", ".git/HEAD"])
def test_another_projects_cache_passes_once_it_or_the_project_is_seen(sign, write, fired):
    assert fired("rm -rf ../other-project/node_modules") == {"files.outside-project"}
    write({f"../other-project/{sign}": ""})
    assert fired("rm -rf ../other-project/node_modules") == set()
