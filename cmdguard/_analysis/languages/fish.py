"""fish has no front end. Text that means the same in fish as in zsh is judged as zsh, and the rest is opaque.

Like zsh, and unlike bash, fish neither splits a variable's value nor takes it for a pattern.
"""

from __future__ import annotations

import re

from cmdguard._analysis.languages.bash.syntax import parse, tree
from cmdguard._analysis.languages.zsh import running
from cmdguard._analysis.languages.zsh.syntax import ZshReader
from cmdguard._core.model import Opaque
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._core.values import Value

_ALIKE = re.compile(
    r"""(?:
      '[^'\\]*(?:\\[^'\\][^'\\]*)*'                  # In single quotes, fish has the escapes \' and \\.
    | "(?:[^"\\$`]|\\[^`]|\$[A-Za-z_]\w*+(?![\[:]))*+"
    | (?<![^\s;&|])\#.*
    | \\[^0-9A-Za-z]                                 # Before a letter, fish has escapes such as \n.
    | \$[A-Za-z_]\w*+(?![\[:])
    | \{[^\s{}'"\\$.,()`]*(?:,[^\s{}'"\\$()`]*)+\} | \{\}
    | (?<![^\s/])\*\*/ | \*(?!\*)                    # In fish, ** also goes down without a slash.
    | &>>?(?![!|&]) | >&[0-9-] | >>?(?![?!|&>]) | <(?![<>?&0-9-]) | && | &(?=\s|$) | \|\|?(?!&)
    | [^'"\\$`(){}*<>&|]
    )*+""",
    re.VERBOSE,
)
# What steers the shell, sets its variables or runs more of its text, in either shell.
_OWN_WORDS = frozenset(
    """. ! - [[ abbr alias and argparse begin bind block break builtin case cdh complete continue coproc do
    else emit end eval for foreach function functions if math nextd nocorrect noglob not or prevd print read
    repeat return select set source string switch trap until while""".split()
)
_OWN_VARIABLES = re.compile(r"\$(?:argv|status|pipestatus|path|history|version|fish_\w*|\w*PATH)\b")


def run(code: Code, context: Context, engine: Engine) -> Value | None:
    if _reads_alike(code.source):
        return running.run(code, context, engine)
    why = "unread-script" if context.followed else "other-shell"
    engine.emit(Opaque(why, "fish"), code.parent or code.site(0, len(code.source)), context.doubt)
    return None


def _reads_alike(text: str) -> bool:
    if not _ALIKE.fullmatch(text) or _OWN_VARIABLES.search(text):
        return False
    waiting = [parse(text, None, ZshReader)]
    for node in waiting:
        if isinstance(node, tree.Sequence | tree.Pipeline):
            waiting += node[0]
        elif isinstance(node, tree.AndOr):
            waiting += [node.first, *(item for _, item in node.rest)]
        elif isinstance(node, tree.Subshell):
            waiting.append(node.body)
        elif not (isinstance(node, tree.Simple) and node.words and _is_ordinary(node)):
            return False
    return True


def _is_ordinary(command: tree.Simple) -> bool:
    """Whether it runs a program, or a builtin that the shells share. `time` and `exec` may come first."""
    names = [tree.name_of(command._replace(words=(word,))) for word in command.words[:2]]
    if "," in names[0]:  # To zsh, `{rm,x}` is a group of commands.
        return False
    return names[0] not in _OWN_WORDS and not (names[0] in ("command", "exec") and names[-1] in _OWN_WORDS)
