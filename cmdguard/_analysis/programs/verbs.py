"""What a subcommand says that it does: `volume destroy`, `apps:delete`, `purge_queue`, `deleteBucket`."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The weaker a verb is, the more its noun must say.
_ANNIHILATES = _words("destroy wipe nuke obliterate")
_DELETES = _ANNIHILATES | _words("delete del drop purge erase terminate truncate expunge unpublish yank")
_REMOVES = _DELETES | _words("remove rm")
_EMPTIES = _REMOVES | _words("reset clear empty flush")

_HOLDS_DATA = _words("database db table collection bucket queue topic keyspace dataset trash vault wallet")
_IS_STORAGE = _HOLDS_DATA | _words(
    "volume vol disk pool snapshot backup cluster instance vm droplet secret filesystem subvolume tenant"
)
_LASTS = _IS_STORAGE | _words("""
    account all app application archive blob board calendar certificate contact credential customer
    dashboard data deployment document domain drive email environment everything function index indice infra
    infrastructure issue key machine mailbox namespace node note object org organization partition password
    photo pipeline post project record registry release repo repository resource schema server service site
    stack storage store stream subscription team ticket user wiki workflow workspace zone
""")
_SETTINGS = _words("alias cache completion config context ctx extension lock plugin profile session shortcut")
_PASSES = _SETTINGS | _words("""
    artifact breakpoint build cell component container controller dependency generator helper hook image job
    layout link log migration model module package page pane pod preview process route sandbox scaffold
    scratch tab task temp template test tmp view window worktree
""")
# After one of these, a word such as `delete` is only a name or a value.
_HARMLESS = _words("""
    add apply attach build cat check comment copy cp create deploy describe diff doc docs download edit exec
    explain export find generate get grep help import info init insert inspect install invoke lint list logs
    ls make man new open print publish pull push put query read rename run say search send set show start
    status submit test trigger undelete up update upload view watch write
""")
# These are things too, when a verb follows them at once: `run delete 7`, `branch:delete`.
_ALSO_NOUNS = _words("build comment deploy export import logs query trigger update")
_MAX_WORDS = 5


class Deed(NamedTuple):
    verb: str
    nouns: tuple[str, ...]  # In the singular; the one that the verb acts on is last.
    is_name: bool = False  # The nouns are the parts of a word such as `my-cache`, which may name anything.

    @property
    def thing(self) -> str:
        return self.nouns[-1] if self.nouns else ""

    @property
    def annihilates(self) -> bool:
        return self.verb in _ANNIHILATES

    @property
    def deletes(self) -> bool:
        """For a program whose things are known to last."""
        return self.verb in _REMOVES and (self.is_name or _SETTINGS.isdisjoint(self.nouns))

    @property
    def destroys_what_lasts(self) -> bool:
        """For a program of which nothing is known."""
        if self.thing in _PASSES or not _SETTINGS.isdisjoint(self.nouns):
            return False
        things = _LASTS if self.verb in _DELETES else _IS_STORAGE if self.verb in _REMOVES else _HOLDS_DATA
        return self.annihilates or self.thing in things


def deed(words: Sequence[str]) -> Deed | None:
    """The first verb of a subcommand, if it takes something away, and what it is done to."""
    phrases = [parts(word) for word in words[: _MAX_WORDS + 1]] + [[]]
    nouns: list[str] = []
    for index, phrase in enumerate(phrases[:-1][:_MAX_WORDS]):
        following = phrases[index + 1]
        if not phrase:
            continue
        if phrase == ["factory", "reset"]:
            return _deed("wipe", nouns)
        if phrase[0] in _EMPTIES and len(phrase) > 1:
            # `remove-user-from-group` only takes it out of something.
            return None if "from" in phrase else _deed(phrase[0], nouns + phrase[1:])
        if phrase[-1] in _EMPTIES and (phrase[0] not in _HARMLESS or phrase[0] in _ALSO_NOUNS):
            if nouns or phrase[:-1]:
                return _deed(phrase[-1], nouns + phrase[:-1])
            return _deed(phrase[-1], following)._replace(is_name=len(following) > 1)
        if phrase[0] in _HARMLESS or phrase[-1] in _HARMLESS:
            if not (phrase[-1] in _ALSO_NOUNS and len(following) == 1 and following[0] in _REMOVES):
                return None
        nouns += phrase
    return None


def _deed(verb: str, nouns: list[str]) -> Deed:
    return Deed(verb, tuple(map(_singular, nouns)))


def _singular(noun: str) -> str:
    if noun.endswith("ies"):
        return noun[:-3] + "y"
    if noun.endswith(("xes", "sses", "aliases")):
        return noun[:-2]
    return noun if noun.endswith(("ss", "alias")) else noun.removesuffix("s")


def parts(word: str) -> list[str]:
    """`apps:destroy` and `DeleteDBInstance` as their words. A path or a file's name has none."""
    spaced = word.replace("-", " ").replace("_", " ").replace(":", " ")
    if " " in word or not spaced.replace(" ", "").isalnum():
        return []
    if not word.islower():
        spaced = "".join(
            " " + letter if letter.isupper() and (before.islower() or after.islower()) else letter
            for before, letter, after in zip(" " + spaced, spaced, spaced[1:] + " ", strict=False)
        )
    return spaced.lower().split()
