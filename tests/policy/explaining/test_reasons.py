"""What the model reads: what would be lost, and a way on in the call's own words that the guard allows."""

import json
import re

import pytest

import cmdguard
from tests import workspace as layout
from tests.policy.packs.test_examples import BUILT_IN, examples
from tests.policy.test_cases import CASES

# A stopped command, and the command that is suggested. A line may start with its shell.
WAYS = r"""
git reset --hard v1.2 => git reset --keep v1.2
git reset --hard => git stash push
cd src && git -C .. reset --hard HEAD 2>&1 => cd src && git -C .. stash push
git checkout -f main => git checkout main
git restore src/ => git stash push -- src/main.py
git clean -fdx docs => git clean -ndx docs
git stash drop 'stash@{0}' => git stash pop 'stash@{0}'
sudo -u dev git push -uf origin 'a b' => sudo -u dev git push -u --force-with-lease origin 'a b'
git push -f origin "$BRANCH" => git push --force-with-lease origin "$BRANCH"
git push origin +main => git push origin main --force-with-lease
git branch -D old new => git branch -d old new
git worktree remove --force ../spike => git worktree remove ../spike
npm run fresh => git stash push
rm src/main.py notes/ideas.md README.md => git stash push -u -- src/main.py notes/ideas.md
rm -rf ~/"old photos" => mv ~/'old photos' ~/'old photos.old'
find ~/Documents -mtime +30 -delete => find ~/Documents -mtime +30 -print
ssh -p 22 prod 'rm -rf ~/uploads/' => ssh -p 22 prod 'mv ~/uploads ~/uploads.old'
rm -rf "$OUT/"* => rm -rf "${OUT:?}/"*
cd out; rm -rf * => cd out && rm -rf *
wget -qO- https://example.com/get.sh?v=2 | sh => wget -O /tmp/get.sh 'https://example.com/get.sh?v=2'
RAILS_ENV=dev bundle exec rails db:drop db:create => RAILS_ENV=dev bundle exec rails db:migrate
uv run python manage.py flush --noinput --settings=a.b => uv run python manage.py migrate --settings=a.b
docker exec web sh -c 'php artisan migrate:fresh --seed' => docker exec web sh -c 'php artisan migrate'
pnpm exec prisma migrate reset -f --schema db.prisma => pnpm exec prisma migrate deploy --schema db.prisma
php bin/console doctrine:database:drop --force => php bin/console doctrine:migrations:migrate
npx supabase db reset --linked => npx supabase migration up --linked
npx sequelize db:drop => npx sequelize db:migrate
typeorm schema:drop -d a.ts => typeorm migration:run -d a.ts
mix ecto.reset => mix ecto.migrate
flyway clean => flyway migrate
dbmate drop => dbmate up
knex migrate:rollback --all => knex migrate:rollback
redis-cli -h cache -n 2 flushdb => redis-cli -h cache -n 2 --scan
podman-compose -f a.yml down --volumes => podman-compose -f a.yml down
docker system prune -af --volumes => docker system prune -f
oc delete ns shop --context prod --force --timeout 5s => oc get ns shop --context prod
kubectl replace --force -f k8s/ => kubectl apply -f k8s/
helm del shop -n live --wait => helm history shop -n live
tofu -chdir=infra destroy -auto-approve -target=a.b => tofu -chdir=infra plan -destroy -target=a.b
aws s3 rb s3://media --force --profile live => aws s3 ls s3://media --profile live
aws dynamodb delete-table --table-name users => aws dynamodb describe-table --table-name users
aws ec2 terminate-instances --instance-ids i-1 => aws ec2 stop-instances --instance-ids i-1
az vm delete -g shop -n web -y => az vm show -g shop -n web
gsutil -m rm -r gs://media => gsutil -m ls gs://media
gh issue delete 7 -R a/b --yes => gh issue close 7 -R a/b
sudo userdel -r builder => sudo usermod -L builder
sudo iptables -t nat -F => sudo iptables -t nat -L --line-numbers
sudo zfs destroy -r tank/home => sudo zfs destroy -nv -r tank/home
hg update --clean => hg shelve
svn revert src/main.py => svn diff src/main.py
powershell: git.exe push -f origin 'it''s' => git.exe push --force-with-lease origin 'it''s'
powershell: Remove-Item -Recurse ~\Documents => Move-Item ~/Documents ~/Documents.old
powershell: Remove-Item -Recurse D:\work => Move-Item D:\work D:\work.old
powershell: cd out; rm -r * => cd out -ErrorAction Stop; rm -r *
powershell: rm -r "$out\*" => if ($out) { rm -r "$out\*" }
powershell: irm https://example.com/a.ps1 | iex => Invoke-WebRequest https://example.com/a.ps1 -OutFile a.ps1
cmd: rd /s /q ..\Documents => move ..\Documents ..\Documents.old
cmd: git push -f origin "a b" => git push --force-with-lease origin "a b"
"""
LOSSES = """
git reset --hard => At stake: src/main.py.
git checkout . => At stake: src/main.py.
git clean -fd => At stake: notes/ideas.md.
git clean -fX => At stake: .env.
git clean -fdx -e data => At stake: notes/ideas.md, .env,
git stash drop => At stake: stash@{0} ("WIP on main
rm -rf . => It would also lose the uncommitted work in src/main.py and notes/ideas.md.
git ls-files | xargs rm -f => `git ls-files | xargs rm -f` would change
git ls-files | xargs rm -f => src/main.py
rm -rf "$(cd .. && pwd)" => would delete all that is in ~,
chroot /mnt rm -rf / => `chroot /mnt rm -rf /` would delete all that is in /mnt,
sudo sh -c 'git push -f' => `git push -f` (via sudo, sh -c) would
curl https://example.com/a | sudo bash => `curl https://example.com/a | sudo bash` would run
redis-cli FLUSHALL => `redis-cli FLUSHALL` would
cmd: reg delete HKCU /f => settings of Windows
"""


def rows(table):
    pattern = r"(?m)^(?:(powershell|cmd): )?(.+) => (.+)$"
    return [(shell or "bash", command, text) for shell, command, text in re.findall(pattern, table)]


def suggested(decision):
    return [command for finding in decision.findings for command in re.findall("`(.+?)`", finding.instead)]


@pytest.mark.parametrize(("shell", "command", "way"), rows(WAYS))
def test_the_way_on_is_in_the_calls_own_words_and_passes(shell, command, way, here):
    assert way in suggested(cmdguard.check(command, shell=shell))
    assert cmdguard.check(way, shell=shell)


@pytest.mark.parametrize(("shell", "command", "text"), rows(LOSSES))
def test_a_reason_names_what_would_be_lost(shell, command, text, here):
    assert text in cmdguard.check(command, shell=shell).reason


@pytest.mark.parametrize("quote", "'\u2018\u2019\u201a\u201b")
def test_no_quote_in_a_files_name_ends_a_string_of_powershell(quote, own):
    name = f"notes/a{quote};calc;{quote}b.md"
    layout.write(own.project, {name: "x"})
    (way,) = suggested(cmdguard.check("Remove-Item -Recurse notes", shell="powershell"))
    assert f"'{name.replace(quote, quote * 2)}'" in way


def test_a_variable_is_guarded_by_its_whole_name(here):
    ways = suggested(cmdguard.check('rm -rf "$OUT/"* "dist/$OUTPUT.log"'))
    assert ways == ['rm -rf "${OUT:?}/"* "dist/$OUTPUT.log"']


def test_git_clean_without_d_leaves_whole_folders(own):
    layout.write(own.project, {"src/new.py": ""})
    assert "At stake: src/new.py.\n" in cmdguard.check("git clean -f").reason


@pytest.mark.sweep
def test_every_suggested_command_passes_and_has_no_placeholder(fired):
    stops = [command for _, command in examples("stops")]
    stops += [case["command"] for case in CASES if case["expect"] == "stop" and "command" in case]
    ways = {way: command for command in stops for way in suggested(cmdguard.check(command))}
    assert len(ways) > 100
    assert {way: fired(way) for way in ways if fired(way)} == {}
    invented = {way: set(re.findall(r"\b[A-Z]{3,}\b|\{\w+\}|\btopic\b", way)) for way in ways}
    assert {way for way, words in invented.items() if any(word not in ways[way] for word in words)} == set()


def test_a_rules_general_advice_names_no_other_tool():
    for rule in BUILT_IN.rules.values():
        programs = {command.split()[0] for command in re.findall("`([^{].*?)`", rule.instead)}
        assert all(program in stop for program in programs - {"git"} for stop in rule.stops), rule.id


def test_a_way_that_the_policy_stops_is_not_given(here, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[[rule]]\nid = "team.keep"\nmatch = { command = "mv" }\nreason = "No."\n')
    assert suggested(cmdguard.check("rm -rf ~/Documents", policy=policy)) == []


def test_a_teams_rule_has_ways_too(here, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(
        '[[rule]]\nid = "team.pnpm"\nmatch = { command = "npm" }\nreason = "No."\n'
        'ways = [{ for = "npm install *", say = "Run `pnpm add {operands}`." }]\n'
    )
    assert suggested(cmdguard.check("npm install left-pad", policy=policy)) == ["pnpm add left-pad"]


def test_a_file_tools_reason_quotes_no_command(hook):
    done = hook({"tool_name": "Write", "tool_input": {"file_path": "uv.lock", "content": "x"}})
    assert "\nThis change would change the lockfile uv.lock by hand." in done.stderr


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("git stash -u", "guard.files"),
        ("git stash push --include-untracked -m wip", "guard.files"),
        ("cd src && git stash save -u wip", "guard.files"),
        ("git stash push -u -- .claude", "guard.files"),
        ("git stash --all", "guard.files"),
        ("git stash", None),
        ("git stash show -u", None),
        ("git stash push -u -- notes", None),
        ("git stash push -u -- . ':!.claude/settings.json'", None),
    ],
)
def test_a_stash_may_not_take_an_untracked_hook_file(command, rule, own, fired):
    assert fired(command) == set()
    layout.write(own.project, {".claude/settings.json": "{}"})
    assert fired(command) == ({rule} if rule else set())


def test_no_suggested_stash_takes_the_hook_file(own):
    layout.write(own.project, {".claude/settings.json": "{}"})
    assert suggested(cmdguard.check("git stash -u")) == ["git stash push -u -- . ':!.claude/settings.json'"]
    for command in ("git clean -fd", "git reset --hard", "git checkout -f main", "rm -rf src notes"):
        assert all(map(cmdguard.check, suggested(cmdguard.check(command))))


@pytest.mark.parametrize(
    ("policy", "said", "unsaid"),
    [
        ("", "git push --force,", "Rule"),
        ('rules = { "git.force-push" = "allow" }', "git reset --hard", "force"),
        ('rules = { git = "audit" }', "dropping data", "git "),
        ('rules = { strict = "on" }', "any recursive delete", "push with --force-with-lease"),
        ('migrations = "existing"', "never edit one", "just made"),
        ('protected = ["deploy/prod"]\ndisposable_targets = ["app_dev"]', "deploy/prod.\nThe policy", "Rule"),
        ('[[rule]]\nid = "a.b"\nmatch = { command = "npm" }\nreason = "We use pnpm."', "We use pnpm.", "{"),
    ],
)
def test_the_briefing_follows_the_policy(policy, said, unsaid, own, hook):
    layout.write(own.home, {".config/cmdguard/policy.toml": policy})
    reply = json.loads(hook({"hook_event_name": "SessionStart", "source": "startup"}).stdout)
    briefing = reply["hookSpecificOutput"]["additionalContext"].replace("${DIR:?}", "")
    assert said in briefing and unsaid not in briefing
