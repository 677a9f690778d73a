"""Puts the resident server's compiled client in the wheel. With no compiler, the wheel is pure Python."""

import os
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class ClientHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable" or sys.platform == "win32":
            return
        sys.path.insert(0, self.root)
        client = runpy.run_path(os.path.join(self.root, "cmdguard/_agent/install/client.py"))
        sys.path.remove(self.root)
        program = Path(self.scratch.name, "client")
        if not client["compile_client"](program, os.environ):
            self.app.display_warning("No C compiler works here, so the wheel has no compiled client.")
            return
        build_data["force_include"][str(program)] = str(client["SHIPPED"].relative_to(self.root))
        # It is a program and no extension, so it suits any Python. Nothing has audited it for manylinux.
        platform = next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
