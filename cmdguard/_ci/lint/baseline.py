"""The findings that a repository has accepted, counted by file, rule and command."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from cmdguard._agent import install
from cmdguard._ci.report import Report

DEFAULT = ".cmdguard-baseline.json"
_FIELDS = ("path", "rule", "fingerprint")


class Baseline:
    def __init__(self, file: Path, project: Path) -> None:
        """Raises ValueError for a file that is not a baseline, so that it is never written over."""
        self._file, self._project = file, project
        self._counts: Counter[tuple[str, ...]] = Counter()
        data: Any = json.loads(file.read_bytes()) if file.exists() else {"version": 1, "findings": []}
        try:
            if data["version"] != 1:
                raise ValueError(f"it has version {data['version']}, and this cmdguard reads version 1")
            for entry in data["findings"]:
                self._counts[tuple(str(entry[field]) for field in _FIELDS)] += entry["count"]
        except (KeyError, TypeError):
            raise ValueError("it is not a baseline that `cmdguard lint --write-baseline` wrote") from None

    def new(self, reports: Iterable[Report]) -> list[Report]:
        left, new = self._counts.copy(), []
        for report in reports:
            left[key := self._key(report)] -= 1
            if left[key] < 0:
                new.append(report)
        return new

    def write(
        self, reports: Iterable[Report], linted: Iterable[str], is_selected: Callable[[str], bool]
    ) -> None:
        """Entries for files and rules that this run did not cover stay, while their file exists."""
        covered = {os.path.relpath(path, self._project) for path in linted}
        counts = Counter(map(self._key, reports))
        for (path, rule, fingerprint), count in self._counts.items():
            if not (path in covered and is_selected(rule)) and os.path.exists(self._project / path):
                counts[path, rule, fingerprint] = count
        entries = [{**dict(zip(_FIELDS, key, strict=True)), "count": n} for key, n in sorted(counts.items())]
        install.write(self._file, json.dumps({"version": 1, "findings": entries}, indent=2) + "\n")

    def _key(self, report: Report) -> tuple[str, ...]:
        return os.path.relpath(report.path, self._project), report.rule, report.fingerprint
