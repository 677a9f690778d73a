"""Findings that are true to their rule, but not where this script runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from cmdguard._analysis.engine.hazards import IN_UNCALLED_FUNCTION
from cmdguard._ci.lint.repository import sets
from cmdguard._ci.lint.scripts import PROJECT, LintedScript, constructs_at
from cmdguard._core.model import Decision, File, Finding
from cmdguard._core.wildcards import is_within

# A script that uses one of these is written for the service or the test runner that sets it.
_ALWAYS_SET = re.compile(
    r"(?:GITHUB|RUNNER|CI|GITLAB|CIRCLE|BITBUCKET|BUILDKITE|TRAVIS|AGENT|BATS|SHUNIT|AUTOPKGTEST|MESON)_\w+"
    r"|BUILD_(?:ARTIFACTSTAGING|STAGING|SOURCES|BINARIES)DIRECTORY|PIPELINE_WORKSPACE|ADTTMP|RPM_BUILD_ROOT"
)
# The toolchains of a base image or of a hosted runner.
_SET_BY_IMAGES = re.compile(
    r"(?:JAVA|CARGO|RUSTUP|GEM|CATALINA|ANDROID|ANDROID_NDK|GRADLE|MAVEN|COMPOSER|PNPM|CUDA)_HOME\w*"
    r"|(?:ANDROID_SDK|ANDROID_NDK|DOTNET|PYENV|VCPKG_INSTALLATION)_ROOT|(?:CONDA|NVM|PHP_INI)_DIR"
    r"|GO(?:PATH|ROOT)|CONDA|CONDA_PREFIX|SWIFT_PATH|PGDATA|VIRTUAL_ENV|pythonLocation"
)
_HOME = re.compile(r"/root|/home(?:/[^/]+)?")
_HOMES_OF_TOOLS = ("/home/linuxbrew", "/home/packer", "/home/runneradmin")  # On GitHub's runners.
_ADDED_SOFTWARE = re.compile(r"/(?:opt|srv|mnt|media|run|nix|snap|usr/(?:local|share|include))")
_OF_THE_CHECKOUT = ("files.project-root", "files.git-data")
_OF_THE_MACHINE = ("lint.personal-folder", "lint.shared-folder")


def is_routine(finding: Finding, script: LintedScript) -> bool:
    """An image is cleaned up as it is built, and a runner is thrown away with its checkout."""
    effect = finding.effect
    if not isinstance(effect, File):
        return False
    path, machine = effect.location.path, effect.location.machine
    machine = {"local": script.machine, "container": "image"}.get(machine, "own")
    if effect.manner.selection == "filtered" and not effect.assuming and finding.rule in _OF_THE_CHECKOUT:
        return True  # `find . -mtime +30 -delete` is meant for the folder that it is run in.
    if machine == "own":
        return False
    if finding.rule in (*_OF_THE_CHECKOUT, *_OF_THE_MACHINE) or _ADDED_SOFTWARE.fullmatch(path):
        return True
    is_unused = machine == "hosted" and path in _HOMES_OF_TOOLS
    return is_unused or (machine == "image" and bool(_HOME.fullmatch(path)))


def is_set_elsewhere(
    finding: Finding,
    script: LintedScript,
    decision: Decision,
    sourced: Sequence[str],
    is_handed_over: Callable[[str], bool],
) -> bool:
    """Whether the variable that may be empty is one that something beyond the script's own flow sets."""
    culprit = finding.effect.culprit if isinstance(finding.effect, File) else ""
    found = re.fullmatch(r"\$\{\{\s*env\.(\w+)\s*\}\}|\{\{\.(\w+)\}\}|\$[({]?([A-Za-z_]\w*)[)}]?", culprit)
    if not found:
        return False
    name, site = found[found.lastindex or 0], finding.site.chain()[0]
    if _ALWAYS_SET.fullmatch(name) or (script.machine != "own" and _SET_BY_IMAGES.fullmatch(name)):
        return True
    assignments = [each for each in decision.constructs if (each.kind, each.name) == ("assignment", name)]
    if not assignments:
        return any(sets(text, name) for text in sourced) or is_handed_over(name)
    if site.via != IN_UNCALLED_FUNCTION:
        return False
    # Whatever calls this function will have called the one that sets it.
    start = max((each.start for each in constructs_at(decision, site.start, "function")), default=0)
    return not any(start <= each.start < site.start for each in assignments)


def is_the_librarys_own(finding: Finding) -> bool:
    """A sourced file is linted by itself, so its caller answers only for a path that it hands over."""
    filed = next((site for site in finding.site.chain() if is_within(site.file, PROJECT)), None)
    if filed is None:
        return False
    is_handed = isinstance(finding.effect, File) and not finding.effect.assuming and "$" in finding.site.text
    return not (is_handed and filed.via.startswith("function"))
