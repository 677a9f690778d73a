"""Disposable targets in projects laid out as their frameworks' own generators lay them out."""

import json

import pytest

import cmdguard
from tests import workspace as layout

RAILS_DATABASES = """\
# PostgreSQL. Versions 9.3 and up are supported.
<% worker = ENV["TEST_ENV_NUMBER"] %>
default: &default
  adapter: postgresql
  encoding: unicode
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
  <% if ENV["DB_HOST"] %>
  host: <%= ENV["DB_HOST"] %>
  username: postgres
  password: postgres
  <% end %>

development:
  <<: *default
  database: shop_development

test:
  <<: *default
  database: shop_test

production:
  primary: &primary_production
    <<: *default
    database: shop_production
    password: <%= ENV["SHOP_DATABASE_PASSWORD"] %>
  cache:
    <<: *primary_production
    database: shop_production_cache
"""
RAILS_SQLITE = """\
default: &default
  adapter: sqlite3
development: {<<: *default, database: storage/development.sqlite3}
test: {<<: *default, database: storage/test.sqlite3}
"""
RAILS_BRANCHING = """\
test:
  adapter: postgresql
  <% if ENV["SHARED"] %>
  database: shop
  <% else %>
  database: shop_test
  <% end %>
"""
MANAGE = """\
import os, sys
def main():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings.local")
    from django.core.management import execute_from_command_line
    execute_from_command_line(sys.argv)
if __name__ == "__main__":
    main()
"""
DJANGO_BASE = """\
from pathlib import Path
import environ
BASE_DIR = Path(__file__).resolve(strict=True).parent.parent.parent
env = environ.Env()
if env.bool("DJANGO_READ_DOT_ENV_FILE", default=False):
    env.read_env(str(BASE_DIR / ".env"))
DATABASES = {"default": env.db("DATABASE_URL", default="postgres:///shop")}
DATABASES["default"]["ATOMIC_REQUESTS"] = True
"""
SQLITE = (
    "from .base import *\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': %s}}\n"
)
LARAVEL_ENV = (
    'APP_NAME="My Shop"\nAPP_ENV=local\nDB_CONNECTION=mysql\nDB_HOST=%s\nDB_DATABASE=%s\nDB_PASSWORD=\n'
)
LARAVEL_CONNECTIONS = """<?php
use Illuminate\\Support\\Str;
return [
    'default' => env('DB_CONNECTION', 'sqlite'),
    'connections' => [
        'mysql' => [
            'driver' => 'mysql',
            'url' => env('DB_URL'), // It wins.
            'host' => env('DB_HOST', '127.0.0.1'),
            'database' => env('DB_DATABASE', 'laravel'),
            'options' => extension_loaded('pdo_mysql') ? array_filter([PDO::MYSQL_ATTR_SSL_CA => 1]) : [],
        ],
        "suite" => array('driver' => 'mysql', 'host' => 'localhost', 'database' => env('SUITE_DB', 'a_test')),
        'memory' => ['driver' => 'sqlite', 'database' => ':memory:'],
        'file' => ['driver' => 'sqlite', 'database' => database_path('test' . '.sqlite')],
        'reports' => ['driver' => 'pgsql', 'host' => 'db.example.com', 'database' => 'reports_test'],
        'replicated' => ['driver' => 'mysql', 'database' => 'a_test', 'write' => ['host' => ['192.0.2.1']]],
        'computed' => ['driver' => 'mysql', 'database' => 'a_test', ...$overrides],
    ],
];
"""
SCHEMA = 'datasource db {\n  provider = "postgresql"\n  url = env("DATABASE_URL")\n}\n'
COMPOSE = (
    "services:\n  db:\n    image: postgres:16\n    volumes: [%s:/var/lib/postgresql/data]\nvolumes:\n  %s:\n"
)
MAKEFILE = """\
TEST_DB ?= shop_test
COMPOSE = docker compose -p shop-test -f docker-compose.test.yml
test: test-db
\tpytest
test-db:
\t-dropdb --if-exists $(TEST_DB)
\tcreatedb $(TEST_DB)
\tpsql -d $(TEST_DB) -f db/reset.sql
e2e:
\t$(COMPOSE) up -d; pytest e2e; $(COMPOSE) down -v --remove-orphans
cluster-test:
\tkind create cluster --name e2e
\tkubectl --context kind-e2e delete namespace shop
\tkind delete cluster --name e2e
reset:
\tdocker compose down -v
"""
KUBECONFIG = """\
apiVersion: v1
current-context: prod-eu
clusters:
- {name: kind-e2e, cluster: {server: "https://127.0.0.1:40123"}}
- {name: k3d-dev, cluster: {server: "https://0.0.0.0:40124"}}
- {name: eu, cluster: {server: "https://k8s.example.com"}}
contexts:
- {name: kind-e2e, context: {cluster: kind-e2e}}
- {name: k3d-dev, context: {cluster: k3d-dev}}
- {name: prod-eu, context: {cluster: eu}}
"""
UPSTREAM = """\
#!/bin/sh
set -e
cd "$(dirname "$0")/.."
[ -d .cache/spec ] || git clone https://example.com/spec.git .cache/spec
cd .cache/spec
git fetch && git reset --hard origin/main && git clean -fdx
"""
# After each project's files: `pass` or the text that the stop must name, and the command.
PROJECTS = {
    "rails": (
        {"config/database.yml": RAILS_DATABASES, "Gemfile": 'gem "rails"\n# gem "dotenv"\n'},
        """
        pass                 | RAILS_ENV=test bin/rails db:drop db:create db:schema:load
        pass                 | export RAILS_ENV=test && bundle exec rake db:reset
        pass                 | bin/rails db:test:prepare
        shop_development     | bin/rails db:drop
        shop_production      | RAILS_ENV=production bin/rails db:reset
        db.example.com       | DB_HOST=db.example.com RAILS_ENV=test bin/rails db:drop
        database shop on     | DATABASE_URL=postgres://localhost/shop RAILS_ENV=test bin/rails db:drop""",
    ),
    "rails with sqlite": (
        {"config/database.yml": RAILS_SQLITE},
        """
        pass                 | RAILS_ENV=test bin/rails db:reset
        pass                 | rm -f storage/test.sqlite3
        development.sqlite3  | bin/rails db:reset""",
    ),
    "rails with branches": ({"config/database.yml": RAILS_BRANCHING}, "would | RAILS_ENV=test rails db:drop"),
    "django": (
        {
            "manage.py": MANAGE,
            "config/settings/base.py": DJANGO_BASE,
            "config/settings/local.py": "from .base import *  # noqa\nfrom .base import env\nDEBUG = True\n",
            "config/settings/test.py": "from config.settings.base import *\nDEBUG = False\n",
            "config/settings/memory.py": SQLITE % "':memory:'",
            "config/settings/file.py": SQLITE % "BASE_DIR / 'test.sqlite3'",
            "config/settings/own.py": SQLITE % "':memory:'" + "from .private import *\n",
            "config/settings/circle.py": "from .circle import *\n",
        },
        """
        pass                 | DATABASE_URL=postgres://localhost/shop_test python manage.py flush --noinput
        pass                 | python manage.py flush --settings=config.settings.memory
        pass                 | DJANGO_SETTINGS_MODULE=config.settings.file uv run manage.py flush
        database shop on     | python manage.py flush --settings=config.settings.test
        database shop on     | python manage.py flush
        would                | python manage.py flush --settings=config.settings.own
        would                | python manage.py flush --settings=config.settings.circle""",
    ),
    "laravel": (
        {
            ".env": LARAVEL_ENV % ("127.0.0.1", "shop"),
            ".env.testing": LARAVEL_ENV % ("127.0.0.1", "shop_test"),
        },
        """
        pass                 | php artisan migrate:fresh --seed --env=testing
        pass                 | DB_CONNECTION=sqlite DB_DATABASE=:memory: php artisan migrate:fresh
        database shop on     | php artisan migrate:fresh --seed
        database shop on     | php artisan migrate:fresh --env=test""",
    ),
    "laravel, named connections": (
        {".env": LARAVEL_ENV % ("127.0.0.1", "shop"), "config/database.php": LARAVEL_CONNECTIONS},
        """
        pass                 | php artisan migrate:fresh --database=suite
        pass                 | php artisan db:wipe --database memory
        pass                 | php artisan migrate:fresh --database=file
        pass                 | DB_CONNECTION=suite php artisan migrate:fresh
        pass                 | DB_DATABASE=shop_test php artisan migrate:fresh
        database shop on     | php artisan migrate:fresh
        database shop on     | php artisan migrate:fresh --database=mysql
        database shop on     | SUITE_DB=shop php artisan migrate:fresh --database=suite
        db.example.com       | DB_URL=mysql://db.example.com/shop_test php artisan migrate:fresh
        db.example.com       | DB_DATABASE=shop_test php artisan migrate:fresh --database=reports
        artisan              | php artisan migrate:fresh --database=replicated
        artisan              | php artisan migrate:fresh --database=computed
        artisan              | DB_DATABASE=shop_test php artisan migrate:fresh --database=missing""",
    ),
    "laravel, tests on a server": (
        {".env.testing": LARAVEL_ENV % ("db.example.com", "shop_test")},
        "db.example.com | php artisan db:wipe --env=testing",
    ),
    "prisma": (
        {
            "prisma/schema.prisma": SCHEMA,
            ".env": 'DATABASE_URL="postgresql://app:pw@db.example.com:5432/shop?schema=public"\n',
            ".env.test": 'DATABASE_URL="postgresql://app:pw@localhost:5433/shop_test?schema=public"\n',
            "package.json": json.dumps(
                {
                    "scripts": {
                        "pretest": "dotenv -e .env.test -- prisma migrate reset --force",
                        "test": "vitest run",
                        "ci": "cross-env DATABASE_URL=file:./test.db prisma db push --force-reset",
                        "wrong": "NODE_ENV=test prisma migrate reset --force",
                    }
                }
            ),
        },
        """
        pass                 | npm test
        pass                 | pnpm run ci
        pass                 | set -a; . ./.env.test; set +a; npx prisma migrate reset -f
        pass                 | npx dotenv -e .env.test -- npx prisma db push --accept-data-loss
        db.example.com       | . ./.env.test; npx prisma migrate reset -f
        db.example.com       | npm run wrong""",
    ),
    "make, compose and kind": (
        {
            "Makefile": MAKEFILE,
            "docker-compose.yml": COMPOSE % ("pgdata", "pgdata"),
            "docker-compose.test.yml": COMPOSE % ("testdata", "testdata"),
            "docker-compose.e2e.yml": COMPOSE % ("pgdata", "pgdata"),
            "ci.env": "COMPOSE_PROJECT_NAME=shop-test\n",
            "../.kube/config": KUBECONFIG,
        },
        """
        pass                 | make test
        pass                 | make e2e
        pass                 | make cluster-test
        pass                 | docker compose -f docker-compose.test.yml down -v
        pass                 | docker compose --env-file ci.env down -v
        pass                 | docker compose exec -T db psql -d shop_test -c 'DROP SCHEMA public CASCADE'
        pass                 | docker compose exec db psql -U postgres -c 'DROP DATABASE IF EXISTS shop_test'
        pass                 | kubectl config use-context k3d-dev && helm uninstall shop
        pass                 | k3d cluster delete dev
        database shop on     | make test TEST_DB=shop
        app_pgdata           | make reset
        app_pgdata           | docker compose -f docker-compose.e2e.yml down -v
        prod-eu              | kubectl delete namespace test
        prod-eu              | kubectl config use-context k3d-dev; helm uninstall shop""",
    ),
    "terraform": (
        {
            "infra/.terraform/environment": "prod",
            "../.aws/config": "[profile local]\nendpoint_url=http://localhost:4566",
        },
        """
        pass                 | aws --profile local s3 rb s3://media --force
        pass                 | awslocal s3 rb s3://media --force
        pass                 | tflocal destroy -auto-approve
        workspace prod       | terraform -chdir=infra destroy
        workspace prod       | cd infra && tofu apply -auto-approve
        workspace test       | cd infra && terraform workspace select test && terraform destroy
        profile default      | aws s3 rb s3://media --force""",
    ),
    "a script's own clone": (
        {"scripts/spec.sh": UPSTREAM, "scripts/main.sh": UPSTREAM.replace("cd .cache/spec\n", "")},
        """
        pass                 | scripts/spec.sh
        pass                 | d=$(mktemp -d) && git clone . "$d" && cd "$d" && git reset --hard HEAD~1
        uncommitted          | scripts/main.sh
        would                | git clone . /tmp/copy && git -C /tmp/copy push -f""",
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_tests_may_empty_their_own_things_and_no_others(name, own):
    files, table = PROJECTS[name]
    layout.write(own.project, files)
    wrong = []
    for line in table.strip().splitlines():
        expected, command = map(str.strip, line.split("|", 1))
        reason = cmdguard.check(command).reason
        if reason if expected == "pass" else expected not in reason:
            wrong.append((command, reason.split("\n")[1:2]))
    assert not wrong, "\n".join(map(str, wrong))
