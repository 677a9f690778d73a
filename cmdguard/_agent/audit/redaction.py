"""Taking secrets out of text before it is logged. What is left still parses as the same shell."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    import re

MARK = "REDACTED"
_NAMES = ("key", "token", "secret", "pass", "pwd", "credential", "auth", "cookie")
_NAME = (
    r"(?:api.?key|key|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth|cookie)(?![a-z])[\w.-]{0,40}"
)
# What a variable or a substitution gives is not in the text, so these are kept.
_VALUE = r"""(?P<secret>(?<=')[^'\n]+(?=')|(?<=")[^"$`\\\n]+(?=")|[^\s"'$`\\;&|<>(){}]+)"""
_QUOTE = r"""\\?["']?"""
_PREFIXES = (
    "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- sk- sk_live_ sk_test_ rk_live_ xox npm_ hf_ pypi- aiza hvs."
)

# Compiling a pattern costs more than judging a command, so each has words without which it cannot match.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("private key",), r"PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?:[\w+/=\s]|\\n)+)"),
    (("@",), r"://[^\s/:@\"']{0,200}:(?P<secret>[^\s/\"'$`]{1,500})@"),
    (
        ("bearer ", "basic ", ": token "),
        r"(?:bearer|authorization: *(?:basic|token)) +(?P<secret>[\w.~+/=-]+)",
    ),
    (
        _NAMES,
        rf"(?<![${{]){_NAME}{_QUOTE}(?:=|:\s?|\s=\s)(?![=?:-])(?!bearer |basic |token ){_QUOTE}{_VALUE}",
    ),
    (
        tuple("-" + name for name in _NAMES),
        rf"--[\w-]{{0,30}}?{_NAME}(?<!-stdin)(?<!-file) +(?!-){_QUOTE}{_VALUE}",
    ),
    (
        ("password", "identified", "_key ", "token "),
        rf"(?:password(?= ')|identified by|secret_access_key|(?<=[_h])token) +(?!-){_QUOTE}{_VALUE}",
    ),
    (
        (" -u", "--user"),
        rf"""(?:curl|wget)\b[^|;\n]{{0,500}}? (?:-u|--user)[ =]?["']?[^\s:"']{{0,200}}:{_VALUE}""",
    ),
    (("mysql", "mariadb"), rf"(?:mysql|mariadb)[^|;\n]{{0,500}}? (?-i:-p){_QUOTE}{_VALUE}"),
    (("sshpass", "login", "mongo"), rf"(?:sshpass|login|mongo)[^|;\n]{{0,500}}? (?-i:-p) ?{_QUOTE}{_VALUE}"),
    (("secret set",), rf"secret set[^|;\n]{{0,500}}? (?:-b|--body)[ =]{_QUOTE}{_VALUE}"),
    (("-cli",), rf"(?:redis|valkey)-cli[^|;\n]{{0,500}}? -a {_QUOTE}{_VALUE}"),
    (
        ("sudo -s", "-stdin", "with-token"),
        rf"""echo (?:-n )?{_QUOTE}{_VALUE}["']? ?\|[^|;\n]{{0,200}}?(?:sudo -S|-stdin|with-token)""",
    ),
    (
        tuple(_PREFIXES.split()),
        rf"\b(?P<secret>(?:{_PREFIXES.replace(' ', '|').replace('.', '[.]')})[\w-]{{16,}})",
    ),
    (
        ("akia", "asia", "eyj"),
        r"(?<![\w-])(?P<secret>(?-i:A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))",
    ),
)


def redacted(text: str, file: str = "") -> str:
    """For the text of a `file` of settings, such as .env, every value goes, whatever its name."""
    lowered = text.lower()
    patterns = [pattern for words, pattern in _PATTERNS if any([word in lowered for word in words])]
    for pattern in patterns + [r"=(?P<secret>.+)"] * (".env" in file.rpartition("/")[2]):
        import re

        text = re.sub(pattern, _blanked, text, flags=re.IGNORECASE)
    return text


def _blanked(found: re.Match[str]) -> str:
    return (
        found.string[found.start() : found.start("secret")]
        + MARK
        + found.string[found.end("secret") : found.end()]
    )
