"""Finding secrets in text of any language, and putting the mark in their place."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cmdguard._agent.audit.redaction.arguments import Secret
from cmdguard._agent.audit.redaction.signs import MARK, VENDORS

_NAME = (
    r"(?:key|token|secret|pass(?:word|wd|phrase|code)?|(?<=[\w;])(?<!old)pwd|(?<![a-z])pw|_pat|credentials?|auth"
    r"|(?-i:pwd)(?=[\"']?:)|cookie|(?<![a-z])sig|signature|mnemonic|(?-i:SALT))"
    r"(?:(?![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))[\w.-]{0,40}+"
    r"(?<!dir)(?<!file)(?<!path)(?<!name)(?<!stdin)(?<!checking)"  # These are only about a secret.
)
_NO_LINE_NUMBER = r"(?:(?<!\.\w\w)(?<!\.\w{3})|(?!:\d{1,6}\b))"  # As in `auth.py:12`.
_QUOTE = r"""\\?["']?"""
# A quote that white space or an operator follows closes a string, and what comes next is no part of a value.
_VALUE = (
    r"""(?:\$?'|\\?")?(?P<secret>(?<=')(?![\s;&|)])[^'\n]++(?=')"""
    r"""|(?<=\\")[^"\\\n]++(?=\\")|(?<=[^\\]")(?![\s;&|)])(?:[^"\\\n]|\\.)++(?=")"""
    r"""|(?<!["'])(?!\d>)(?:[^\s"'`\\;&|<>(){}]|\\[^\s"'n])++(?![({]))"""
)
# What a variable, a substitution or a file gives is not in the text, and a replay needs to see them.
_EXPANSION = re.compile(r"\$\(|`|^\$\w+(?:/|$)|^\$\{")
_NO_SECRET = re.compile(
    r"@?(?:~|\.\.?|/(?:etc|home|opt|root|run|tmp|usr|var|Users))/|@(?:\$|[\w./-]*\.\w+$)"
    r"|(?i:\d|true|false|yes|no|none|null|lambda)$"
)
_RANDOM = r"(?=[A-Za-z]*+\d[A-Za-z]*+\d)(?=[a-z\d]*+[A-Z])[A-Za-z\d]{24}"
_SHAPES = {
    "private-key": (
        # With no end, it takes only the lines that could be a key's.
        r"PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?:[\w+/=\s:,.]|-(?!----)|\\[nr])++(?=-----END)"
        r"|(?:(?:\s|\\n)*+(?:(?:Proc-Type|DEK-Info): \S+|[\w+/=]{20,}+))++)",
    ),
    "url": (
        r"""://[^\s/:@"']{0,200}:(?!\d+/)(?P<secret>[^\s"'`]{1,500}?)@(?![^\s/"'?]*@)""",
        r"://(?P<secret>[\w.~-]{20,500})(?::x-oauth-basic|:)?@",
    ),
    "connection": (
        r"(?<![\w/])\w+:(?P<secret>[^\s\"'`]{1,200}?)@tcp\(",  # Go's drivers for MySQL.
        r"(?:\d{4}|\*):[\w*-]+:[\w*-]+:(?P<secret>[^\s\"'\\]+)",  # A line of .pgpass.
    ),
    "header": (
        rf"(?:bearer|authorization{_QUOTE}: *{_QUOTE}(?:basic|token|bot|\w*key)) +(?P<secret>[\w.~+/=:-]+)",
        rf"authorization{_QUOTE}: *{_QUOTE}(?:[\w-]{{2,20}} +)?(?P<secret>[\w.~+/=@!-]{{12,}})",
        r"""(?<=["'])cookie: *(?P<secret>[^"'\\\n]+)""",
    ),
    "webhook": (
        r"(?:hooks\.[\w.]+|/webhooks?\w*)/(?:[\w@-]+/){0,5}(?P<secret>[\w-]{20,})",
        r"api\.telegram\.org/bot(?P<secret>[\w:-]{20,})",
    ),
    "name": (
        rf"\$\{{\w{{0,40}}?{_NAME}:?[-=](?P<secret>[^\s}}$`\"']{{4,}})\}}",
        rf"""{_NAME}: *\w+ *= *(?=\\?["']){_VALUE}""",  # With a type.
        rf"{_NAME}: *[|>]-?\n +{_VALUE}",
        rf"""\bauth *= *\([^(),\n]{{1,100}}, *(?=\\?["']){_VALUE}""",
        rf"""(?:define|env|variable|setdefault)\({_QUOTE}\w{{0,40}}?{_NAME}{_QUOTE}, *(?=\\?["']){_VALUE}""",
        rf"\bread(?: +-\w+)* +\w{{0,40}}?{_NAME} *<<< *{_VALUE}",
        rf"{_NAME}{_QUOTE}\]?{_NO_LINE_NUMBER}"
        r"(?:=|(?-i:(?<!\bPASS))[ \t]*:(?![:/+])[ \t]*|[ \t]+=>?[ \t]*)"
        rf"(?![=?-])(?!bearer |basic |token ){_VALUE}",
        rf"--[\w-]{{0,30}}?{_NAME}(?:[ \t]|\\\n)+(?!-){_VALUE}",
        # PowerShell's and Go's options have one dash, but openssl's `-key` names a file.
        rf"(?<!\S)-[a-z]{{0,20}}?(?:password|token|secret|apikey)[ \t]+(?!-){_VALUE}",
        rf"\b(?:set|setx|setenv|config)[ \t]+(?:\S{{1,100}}[ \t]+){{0,2}}?\S{{0,100}}?{_NAME}{_QUOTE}"
        rf"[ \t]+(?!-){_VALUE}",
        rf"<[\w:]{{0,30}}?{_NAME}>(?P<secret>[^<\n]+)</",
        rf"""{_NAME}{_QUOTE},?\s+{_QUOTE}value{_QUOTE}\s*[:=]\s*{_VALUE}""",
    ),
    "statement": (
        rf"""(?:password|identified (?:with \w+ )?by) +(?=\\?["']){_VALUE}""",
        rf"login\s+\S+?(?:\s|\\n)+password\s+{_VALUE}",
        r"""expect [^\n;]{0,40}?assword[^\n;]{0,20}[;\s]+send (?:-- )?\\?"(?P<secret>[^"\\\n]+)""",
        rf"convertto-securestring(?: +-(?:asplaintext|force|string))* +(?!-){_VALUE}",
        r"""(?<=['"])(?P<secret>[^'"\n]{1,200})['"] *\| *convertto-securestring""",
        rf"\bnet user +\S+ +(?![/*]){_VALUE}",
    ),
    "token": (
        rf"(?<![\w-])(?-i:(?:{'|'.join(map(re.escape, VENDORS))}))"
        r"(?P<secret>[\w-]{16,}(?:\.[\w-]{16,})*)",
        r"(?<![\w-])(?P<secret>(?-i:A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))",
        r"(?<!\w)\d{8,10}:(?P<secret>(?-i:AA)[\w-]{30,})",  # Telegram's.
        # Most vendors put a short prefix before a random string.
        rf"(?<![\w./-])(?:[a-z][a-z\d]{{0,11}}[_-]){{1,3}}(?P<secret>(?-i:{_RANDOM})[\w-]*)",
    ),
}
_BETWEEN = r"""['"\\]*"""
_LONG = 8


def without_shapes(text: str, signs: Iterable[str]) -> str:
    for sign in signs:
        for shape in _SHAPES[sign]:
            text = re.sub(shape, _blanked, text, flags=re.IGNORECASE)
    return text


def _blanked(found: re.Match[str]) -> str:
    text, (start, end) = found.string, found.span("secret")
    is_expanded = text[start - 1 : start] != "'" and _EXPANSION.search(found["secret"])
    if is_expanded or _NO_SECRET.match(found["secret"]):
        return found[0]
    return text[found.start() : start] + MARK + text[end : found.end()]


def without_secrets(text: str, secrets: list[Secret]) -> str:
    """A password such as `postgres` goes only where it stands as one: elsewhere it names something else."""
    for value, after in sorted(set(secrets), key=lambda secret: (-len(secret.value), secret)):
        spelled = rf"(?P<secret>{_however_quoted(value[:500])})"
        end = r"(?![\w-])" if len(value) <= 500 else r"[^\s'\"]*"
        count = 0
        if after:
            lead = rf"""(?<![\w-]){_however_quoted(after[-100:])}[\s'"\\$,]*?"""
            text, count = re.subn(lead + spelled + end, _unquoted, text)
        if len(value) >= _LONG and not value.isalpha():
            text = re.sub(spelled + end, _unquoted, text)
        elif not count:
            # It came through a variable or a pipe.
            text = re.sub(
                rf"""(?:(?<=[=:'"\n])|(?<=echo )|(?<=printf )|(?<=-n )|(?<=<<< )){spelled}{end}""",
                _unquoted,
                text,
            )
    return text


def _however_quoted(value: str) -> str:
    return _BETWEEN.join(map(re.escape, value))


def _unquoted(found: re.Match[str]) -> str:
    """Quotes that open or close within the secret stay, so that the rest reads as it did."""
    before, spelling = found.string[found.start() : found.start("secret")], found["secret"]
    quotes = [quote for quote in "'\"" if re.sub(r"\\.", "", spelling).count(quote) % 2]
    opened = found.string[found.start("secret") - 1 : found.start("secret")]
    return before + MARK + "".join(quote for quote in quotes if opened in (quote, "") or opened not in "'\"")
