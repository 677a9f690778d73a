"""The library functions in `names.py` that act on a database."""

from __future__ import annotations

import re

from cmdguard._analysis.languages.scripts.walk.library import Library
from cmdguard._analysis.languages.scripts.walk.pure import Call
from cmdguard._analysis.languages.scripts.walk.terms import NOTHING, spread
from cmdguard._core.model import UNKNOWN_NAME, Operation, Run
from cmdguard._core.values import known, known_prefix, literal, shown

_SQL_START = (
    r"(?i)\s*(--|/\*|(alter|begin|create|delete|do|drop|explain|insert|pragma|select|set|start|truncate"
    r"|update|use|with)\b)"
)
_STORE_OPERATIONS = {
    "dropdatabase": "mongo.drop-database",
    "dropcollection": "mongo.drop-collection",
    "drop": "mongo.drop-collection",
    "deletemany": "mongo.delete-all",
    "remove": "mongo.delete-all",
    "updatemany": "mongo.update-all",
    "update": "mongo.update-all",
    "flushall": "redis.flush",
    "flushdb": "redis.flush",
}


class Stores(Library):
    def sql(self, call: Call) -> None:
        is_first = call.name == "sql" or (call.name == "pg_query" and not call.args[1:])
        code = call.arg(0 if is_first else 1, "sql", "query", "text").value
        self.use(code[:1])
        is_file = len(code) == 1 and code[0].kind == "contents" and code[0].text.lower().endswith(".sql")
        if not call.name.startswith("<memory>") and (is_file or re.match(_SQL_START, known_prefix(code))):
            method = call.name.rpartition(".")[2]
            self.emit(call, Run(code=self.code(code, frozenset()), language="sql", via=method))

    def reset(self, call: Call, operation: str, subject: str) -> None:
        """An ORM's way to lose data. In a file, it is how tests, seeds and migrations clear their own."""
        if not self.context.file and not call.name.startswith("<memory>"):
            self.emit(call, Operation(f"sql.{operation}", subject))

    def model(self, call: Call) -> None:
        """Every row of a Django, Rails or Eloquent model."""
        parts = call.name.split(".")[:-1]
        if parts[-1:] == ["all"]:
            parts.pop()
        if parts[-1:] in (["objects"], ["query"]):
            parts.pop()
        elif self.language == "python":
            return
        if (table := _table(parts)) and len(call.args) == 1:
            self.reset(call, "delete-all", table)

    def truncate(self, call: Call) -> None:
        """Sequelize's `User.truncate()` and `User.destroy({where: {}})`, and the like of Knex and Laravel."""
        *parts, method = call.name.split(".")
        takes_all = method == "truncate" or call.flag("truncate") or call.option("where").fields == {}
        table = "every table" if "sequelize" in call.name.lower() and not _table(parts) else _table(parts)
        if takes_all and table and known(call.arg(1).value) is None:
            self.reset(call, "truncate", table)

    def drop_table(self, call: Call) -> None:
        for table in spread([call.arg(1)]):
            self.reset(call, "drop-table", known(table.value) or table.name or UNKNOWN_NAME)

    def drop_all(self, call: Call) -> None:
        if call.arg(1, "bind").name != "<memory>":
            self.reset(call, "drop-table", "every table")

    def synchronize(self, call: Call) -> None:
        """Sequelize's `sync({force: true})` and TypeORM's `synchronize(true)` drop each table first."""
        *parts, method = call.name.split(".")
        is_forced = call.arg(1).name == "<true>" if method == "synchronize" else call.flag("force")
        if is_forced and len(call.args) == 2 and "match" not in call.options:
            self.reset(call, "drop-table", _table(parts) or "every table")

    def manage(self, call: Call) -> None:
        """A framework's command, run from within: `call_command("flush")`, `Artisan::call("db:wipe")`."""
        program = "artisan" if self.language == "php" else "django-admin"
        if not self.context.file and (words := known(call.arg(0).value)):
            rest = [word.value for word in call.operands()[1:]]
            self.start(call, [literal(program), *map(literal, words.split()), *rest])

    def store(self, call: Call) -> None:
        owner, _, method = call.name.rpartition(".")
        method, subject, first = (
            method.replace("_", "").lower(),
            owner.rpartition(".")[2],
            call.arg(1, "filter"),
        )
        if method.endswith("command"):
            method, first = next(iter((first.fields or {}).items()), (shown(first.value), NOTHING))
            method, first = method.lower(), first if method == "drop" else NOTHING
            applies = method.startswith("drop")
        elif method == "drop" and subject.lower() in ("sequelize", "schema"):
            self.reset(call, "drop-table", known(first.value) or "every table")
            return
        elif method == "drop":
            applies = self.language == "mongo" or (first is NOTHING and "mongo" in owner.lower())
        elif method.startswith(("delete", "remove", "update")):
            applies = first.fields == {} or (
                len(call.args) == 1 and method == "deletemany" and not call.options
            )
            applies &= method != "update" or call.flag("multi") or call.arg(4).name == "<true>"
            applies &= method != "remove" or not (call.flag("justOne") or call.arg(2).name == "<true>")
        else:
            applies = True
        if applies and method in _STORE_OPERATIONS and not owner.startswith("<memory>"):
            subject = method.upper() if method.startswith("flush") else known(first.value) or subject
            self.emit(call, Operation(_STORE_OPERATIONS[method], subject))


def _table(parts: list[str]) -> str:
    """The last part of a dotted name, if it is a model (`db.User`) or a table (`knex("users")`)."""
    is_table = len(parts) > 1 and parts[-2].lower() in ("table", "knex", "db") and parts[-1] != "sequelize"
    return parts[-1] if parts and (parts[-1][:1].isupper() or is_table) else ""
