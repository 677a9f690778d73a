"""How the built-in grammars are filed."""

import tomllib
from pathlib import Path

from cmdguard._analysis.programs import handlers

GRAMMARS = Path(__file__).parents[3] / "grammars"


def test_each_handler_module_serves_the_grammar_file_of_its_name():
    for module in Path(handlers.__file__).parent.glob("[a-z]*.py"):
        tables = tomllib.loads((GRAMMARS / f"{module.stem}.toml").read_text(encoding="utf-8")).values()
        assert any(table.get("handler", "").startswith(f"{module.stem}.") for table in tables), module.name
