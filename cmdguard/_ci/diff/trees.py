"""A repository's commits, index and files, each as a tree. New objects go to a scratch folder."""

from __future__ import annotations

import io
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path


class DiffError(Exception):
    """Why the change cannot be judged, and maybe the output of a command that failed."""


class Trees:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.root, self._environ = scratch, Path.cwd(), dict(os.environ)
        self.root = Path(self.text("rev-parse", "--show-toplevel"))
        index, objects = (
            self.root / self.text("rev-parse", "--git-path", name) for name in ("index", "objects")
        )
        if index.exists():
            shutil.copy2(index, scratch / "index")
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        self._environ |= {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}

    def run(self, *words: str, stdin: bytes = b"", problem: str = "") -> bytes:
        command = ["git", "-c", "core.splitIndex=false", *words]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=self.root, env=self._environ)
        if done.returncode:
            raise DiffError(
                problem or f"git failed: {' '.join(done.stderr.decode(errors='replace').split())}"
            )
        return done.stdout

    def text(self, *words: str, problem: str = "") -> str:
        return os.fsdecode(self.run(*words, problem=problem)).removesuffix("\n")

    def bases(self, name: str | None) -> tuple[str, str]:
        """The commit of that name, and where HEAD left it. Before the first commit, the empty tree."""
        if name is None:
            head = self.text("rev-list", "-1", "--ignore-missing", "HEAD", "--") or self.text("mktree")
            return head, head
        fetch = "In CI, fetch the whole history (`fetch-depth: 0`)."
        missing = f"`{name}` is not a commit of this repository. {fetch}"
        tip = self.text("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", problem=missing)
        return tip, self.text(
            "merge-base", tip, "HEAD", problem=f"`{name}` shares no history with HEAD. {fetch}"
        )

    def snapshot(self, folder: Path | None = None) -> str:
        """The index; or a folder's files, but for the ignored ones."""
        if folder:
            self.run(f"--work-tree={folder}", "add", "--all")
        return self.text("write-tree")

    def check_out(self, tree: str, folder: Path) -> None:
        folder.mkdir()
        self.run("read-tree", tree)
        self.run(f"--work-tree={folder}", "checkout-index", "--all")

    def paths(self, tree: str) -> list[str]:
        return self.text("ls-tree", "-rz", "--name-only", tree).split("\0")[:-1]

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each path that is "added", "deleted" or "edited". A new mode alone is no change."""
        fields = self.text("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
        entries = zip(map(str.split, fields[::2]), fields[1::2], strict=False)
        kinds = {"A": "added", "D": "deleted"}
        return {
            path: kinds.get(kind, "edited") for (*_, before, after, kind), path in entries if before != after
        }

    def read(self, tree: str, path: str) -> bytes:
        """A file's bytes, through any links inside the tree; none if it is not there."""
        return self.read_all(tree, [path]).get(path, b"")

    def read_all(self, tree: str, paths: Sequence[str]) -> dict[str, bytes]:
        """Likewise for several, with one call of git. One that is missing or empty is left out."""
        paths = [path for path in paths if "\n" not in path]
        asked = os.fsencode("".join(f"{tree}:{path}\n" for path in paths))
        answers, found = io.BytesIO(self.run("cat-file", "--batch", "--follow-symlinks", stdin=asked)), {}
        for path in paths:
            *_, kind, size = answers.readline().split()
            content = answers.read(int(size) + 1)[:-1] if size.isdigit() else b""
            if kind == b"blob" and content:
                found[path] = content
        return found
