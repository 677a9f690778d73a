"""`cmdguard diff` passes what a package manager could have done to a lockfile, and fails the rest."""

import json
import random

import pytest
from click.testing import CliRunner

from cmdguard._ci.diff.lockfiles import CannotTell, ChangedFiles, objections
from cmdguard._cli import cli
from tests import workspace
from tests.ci.diff.lockfiles import FORMATS, filled

ELSEWHERE = "mirror.example.net"


def having(mark):
    return [form for form, (_, _, template) in FORMATS.items() if mark in template]


def said(form, new, old=None, others=None):
    """The objections to a change, by default one that edits the manifest too."""
    name, manifest, template = FORMATS[form]
    after = {name: new, manifest: "edited"} | (others or {})
    before = {name: filled(template) if old is None else old}
    change = ChangedFiles(
        dict.fromkeys(after, "edited"),
        list(after),
        lambda path: before[path].encode(),
        lambda path: after[path].encode(),
    )
    return " ".join(objections(name, [manifest], change))


def lock(form, *args, **options):
    return filled(FORMATS[form][2], *args, **options)


@pytest.fixture
def diff(own):
    """Commits some files, writes others over them, and runs the command."""

    def diff(old, new):
        workspace.write(own.project, old)
        workspace.git(own.project, own.environ, "add", "--all")
        workspace.git(own.project, own.environ, "commit", "--message=Lock")
        workspace.write(own.project, {name: text for name, text in new.items() if text is not None})
        for name in (name for name, text in new.items() if text is None):
            (own.project / name).unlink()
        return CliRunner().invoke(cli, ["diff", "--format=json", "HEAD"], catch_exceptions=False)

    return diff


def test_every_format_passes_a_bump_with_no_change_to_its_manifest_and_fails_a_hand_edit_beside_one(diff):
    def files(text_for):
        return {f"{form}/{name}": text_for(form) for form, (name, _, _) in FORMATS.items()}

    assert diff(files(lock), files(lambda form: lock(form, "1.1.0"))).exit_code == 0
    manifests = {f"{form}/{manifest}": "edited" for form, (_, manifest, _) in FORMATS.items()}
    edits = files(lambda form: lock(form, "1.2.0", content="1.1.0"))
    result = diff({}, edits | manifests)
    findings = {(each["rule"], each["path"]) for each in json.loads(result.stdout)["findings"]}
    assert (result.exit_code, findings) == (1, {("diff.lockfile", path) for path in edits})


@pytest.mark.parametrize(
    ("name", "old", "new", "note"),
    [
        ("bun.lockb", "\0old", "\0new", "it is binary"),
        ("mix.lock", "%{}", "%{a: 1}", "its format is not one that cmdguard reads"),
        ("Cargo.lock", "<old>", "<new>", "it does not parse, and did not before"),
    ],
)
def test_it_says_what_it_cannot_tell(name, old, new, note, diff):
    result = diff({name: old}, {name: new})
    assert (result.exit_code, json.loads(result.stdout)["findings"]) == (0, [])
    assert f"{name} is not checked: {note}" in result.stderr


@pytest.mark.parametrize(
    ("new", "fails"),
    [
        ({"yarn.lock": None}, True),
        ({"yarn.lock": ""}, True),
        ({"yarn.lock": None, "package.json": "{}"}, False),
        ({"yarn.lock": None, "pnpm-lock.yaml": lock("pnpm")}, False),
        ({"yarn.lock": None, "Cargo.lock": lock("cargo")}, True),
    ],
)
def test_a_lockfile_goes_only_with_a_cause(new, fails, diff):
    assert diff({"yarn.lock": lock("yarn")}, new).exit_code == fails


@pytest.mark.parametrize("form", FORMATS)
def test_a_new_version_needs_a_new_checksum_and_an_old_one_keeps_its_own(form):
    assert said(form, lock(form, "1.1.0")) == ""
    assert "has the checksum of version" in said(form, lock(form, "1.1.0", content="1.0.0"))
    assert "has another checksum" in said(form, lock(form, content="tampered"))


@pytest.mark.parametrize("form", having("FILE"))
def test_a_version_agrees_with_its_file(form):
    misfit = lock(form, "1.1.0", file="1.0.0")
    assert "does not agree with its" in said(form, misfit)
    assert said(form, misfit + "\n", old=misfit) == ""


@pytest.mark.parametrize("form", having("HOST"))
def test_a_package_moves_only_to_a_host_that_the_project_names(form):
    moved, manifest = lock(form, host=ELSEWHERE), FORMATS[form][1]
    assert f"to {ELSEWHERE}" in said(form, moved)
    assert f"to {ELSEWHERE}" in said(form, lock(form, "1.1.0", host=ELSEWHERE))
    assert f"to {ELSEWHERE}" in said(form, moved, others={manifest: f"https://my.{ELSEWHERE}"})
    assert f"to {ELSEWHERE}" in said(form, lock(form, host=f"packages.example.com@{ELSEWHERE}"))
    assert said(form, moved, others={manifest: f"https://{ELSEWHERE}/"}) == ""


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_must_still_parse_however_it_is_saved(form):
    text = lock(form)
    assert "no longer parses" in said(form, text + '"broken: {\n')
    assert "merge conflict" in said(form, f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n")
    assert said(form, "\N{BYTE ORDER MARK}" + lock(form, "1.1.0").replace("\n", "\r\n") + "\r\n") == ""
    assert said(form, text, old='"broken: {\n') == ""


TARBALL = "https://packages.example.com/@acme/left/-/left-1.0.0.tgz"
FORK = "git+ssh://git@github.com/someone/left.git#0123abc"


@pytest.mark.parametrize(
    ("form", "old", "new", "others", "objection"),
    [
        ("npm", TARBALL, FORK, {}, "to github.com/someone/left"),
        ("npm", TARBALL, FORK, {"package.json": '"left": "Someone/left"'}, ""),
        ("npm", "packages.example.com", ELSEWHERE, {".npmrc": f"registry=https://{ELSEWHERE}"}, ""),
        ("npm", "@acme/left/-/left", "other/-/other", {}, "is moved"),
        ("npm", f'"resolved": "{TARBALL}",', "", {}, ""),
        ("npm", '"sha512-', '"sha1-a', {}, ""),
        ("npm", "left-1.0.0", "left-v1.00.0+build", {}, ""),
        ("npm", '"node_modules/@acme/left"', '"elsewhere"', {}, "@acme/left is needed"),
        ("npm", '"packages": {', '"packages": [], "was": {', {}, "no longer parses"),
        ("pnpm", "version: 1.0.0", "version: 1.1.0", {}, "left@1.1.0(peer@2.0.0) is needed"),
        ("pnpm", "snapshots:", "a: " + "[" * 200 + "]" * 200, {}, "the limit of 100 levels"),
        (
            "pnpm-5",
            "{integrity",
            f"{{tarball: 'https://{ELSEWHERE}/a.tgz', integrity",
            {},
            "the default registry",
        ),
        ("yarn", "10c0/", "11c0/another", {}, ""),
        ("yarn", '"left@npm:^1.0.0":', '"other@npm:^1.0.0":', {}, "left is needed"),
        ("yarn-1", '  version "1.0.0"\n  resolved', "  resolved", {}, "has no version"),
        ("cargo", "sparse+https", "git+https", {}, "is moved"),
        ("cargo", '["left"]', '["left 1.1.0"]', {}, "left 1.1.0 is needed"),
        ("go", "example.com/left v1.0.0/go.mod h1:TheSameInEveryVersion=", "", {}, ""),
        ("go", "TheSame", "NotTheSame", {}, "has another checksum"),
        ("uv", "Left_Pad", "other", {}, "does not agree"),
        (
            "uv",
            "wheels = [",
            'wheels = [{ url = "left_pad-1.0-cp313-abi3-win32.whl", hash = "sha256:a" }, ',
            {},
            "",
        ),
        ("uv", '[{ name = "left-pad" }]', '[{ name = "gone" }]', {}, "gone is needed"),
        ("bundler", "1.0.0-x86", "2.0.0-x86", {}, "left (~> 1.0, >= 1.0.0) is needed"),
        ("bundler", ">= 1.0.0", "> 0.9", {}, ""),
        ("composer", '"v1.0.0"', '"dev-main"', {}, ""),
        (
            "composer",
            '"v1.0.0"',
            '"v1.1.0", "support": {"source": "https://example.com/tree/v1.1.0"}',
            {},
            "",
        ),
        ("composer", "zipball/", f"zipball/{'0' * 40}/", {}, "does not agree with its archive"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_edit(form, old, new, others, objection):
    assert old in lock(form)
    answer = said(form, lock(form).replace(old, new), others=others)
    assert objection in answer if objection else answer == ""


@pytest.mark.parametrize("form", FORMATS)
def test_no_damage_gives_a_traceback(form):
    choices, text = random.Random(form), lock(form)
    for _ in range(150):
        start = choices.randrange(len(text))
        damaged = text[:start] + choices.choice(["", "[]", "1", "{}", '"', "\n", "null"]) + text[start + 9 :]
        try:
            assert isinstance(said(form, damaged), str)
        except CannotTell:
            pytest.fail("the file parsed before, so its change can be judged")
