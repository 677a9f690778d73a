"""A compose project, and whether its volumes are its own."""

from __future__ import annotations

from cmdguard._analysis.services.records import Target
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import shown

if TYPE_CHECKING:
    from cmdguard._analysis.services.settling import Settling
    from cmdguard._analysis.services.variables import Lookup

_MAIN_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


def project(call: Settling, host: str) -> Target:
    """Unless it shares a volume with the main one, its label is its given name and its file's."""
    around = call.around
    around.loaded += [around.text(file) for file in call.option("env-file")][::-1] or [".env"]
    main = main_files(around)
    files = [around.text(file) for file in call.option("file")]
    files = files or [file for file in around.variable("COMPOSE_FILE").split(os.pathsep) if file] or main
    folders = [around.text(folder) for folder in call.option("project-directory")]
    given = [around.text(name) for name in call.option("project")]
    name = (given[-1] if given else around.variable("COMPOSE_PROJECT_NAME")) or _named(around, files)
    own = name or _folder_name(around, folders[-1] if folders else os.path.dirname(files[0] if files else ""))
    usual = around.configured("dotenv", ".env", "COMPOSE_PROJECT_NAME") or _named(around, main)
    usual = usual or _folder_name(around, "")
    mine, others = _volumes(around, files, own), _volumes(around, main, usual)
    if own != usual:
        # The usual project's other volumes have its name in them, so only a fixed name can be shared.
        is_shared = UNKNOWN_NAME in own + "".join(mine) or not mine.isdisjoint(others)
    else:
        is_shared = UNKNOWN_NAME in "".join(mine | others) or not mine.isdisjoint(others)
    label = name if given or own != usual else ""
    if files and set(files).isdisjoint(main) and all(map(around.exists, files)):
        label += " " + " ".join(os.path.basename(file) for file in files[:1])
    label, volumes = "" if is_shared else label.strip(), sorted(v for v in mine if UNKNOWN_NAME not in v)
    return Target(call.declaration.kind, own, host, label=label, volumes=tuple(volumes))


def main_files(around: Lookup) -> list[str]:
    files = [file for file in _MAIN_FILES if around.exists(file)][:1]
    return files + [other for file in files if around.exists(other := file.replace(".", ".override."))]


def _named(around: Lookup, files: list[str]) -> str:
    return next(filter(None, (around.configured("yaml", file, "name") for file in files[::-1])), "")


def _folder_name(around: Lookup, folder: str) -> str:
    return os.path.basename(around.place(folder or ".") or shown(around.folder)).lower()


def _volumes(around: Lookup, files: list[str], name: str) -> set[str]:
    """The names that Docker knows them by. An external one is never removed."""
    volumes = set()
    for file in files:
        for key in around.raw("compose", file, "volumes.*"):
            fixed = key if key == UNKNOWN_NAME else around.configured("compose", file, f"names.{key}")
            volumes.add(fixed or f"{name}_{key}")
    return volumes
