"""Finding secrets in text of any language, and putting the mark in their place."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cmdguard._agent.audit.redaction.arguments import Secret
from cmdguard._agent.audit.redaction.signs import MARK, VENDORS

_NAME = (
    r"(?:key|token|secret|pass(?:wor[dt]|wd|phrase|code)?|(?<=[\w;&?])(?<!old)pwd|(?<![a-z])pw|_pat|cred(?:ential)?s?|auth"
    r"|jwt|bearer|pepper|(?<![a-z])(?:psk|t?otp|pin(?==[\"']?\d{4}))|_sas|(?:php|j)sess(?:ion)?id|seed_phrase"
    r"|(?:access|licen[cs]e)_code|client_assertion|wallet_seed|(?<![a-z])(?:private|hmac)(?==)"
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
    r"""|(?<!["'])(?!\d>)(?:[^\s"'`\\;&|<>(){}]|\\[^\n"'n])++(?![({]))"""
)
# The value proper comes after an empty piece, a change of quotes, or a variable.
_LEADING_PIECE = r"""(?:''(?=")|""(?=')|'(?="[^\s,}])|"(?='[^\s,}])|\$\{\w+\}(?=[a-z\d]))"""
_BARE_PIECE = r"""(?:\w[\w!@#%^+=.-]*+|\\')"""
# What a variable, a substitution or a file gives is not in the text, and a replay needs to see them.
_EXPANSION = re.compile(r"\$\(|`|^\$\w+(?:/|$)|^\$\{")
_NO_SECRET = re.compile(
    r"@?(?:~|\.\.?|/(?:etc|home|opt|root|run|tmp|usr|var|Users))/|@(?:\$|[\w./-]*\.\w+$)"
    r"|(?i:\d|true|false|yes|no|none|null|lambda)$"
)
_RANDOM = r"(?=[A-Za-z]*+\d[A-Za-z]*+\d)(?=[a-z\d]*+[A-Z])[A-Za-z\d]{24}"
# Words and numbers do not go from a small letter to a capital or a digit and back again so often.
_JUMBLE = (
    r"(?=(?>[\w+/-]{0,30}?(?:[a-z][A-Z]{2}|[a-z][A-Z]\d|\d[A-Za-z]|[a-z][A-Z][a-z][A-Z])){3})"
    r"(?=[\w+/-]*?[a-z])(?=[\w+/-]*?[A-Z])[A-Za-z\d][\w+/-]{19,}+={0,2}+"
)
_HEX = r"(?=[a-f]*+\d)(?=\d*+[a-f])(?![a-f\d]{40}\b)[a-f\d]{32,}+"  # Forty digits are an id of git's.
_PUBLIC = (
    r"(?:sha\d*|md5|hash|digest|sum|commit|rev|revision|ref|tag|head|base|branch|version|id|integrity|etag|name"
    r"|dir|path|file|bucket|container|image|fingerprint)"
)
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
        rf"(?:{_NAME}(?:=|: *)|bearer ){_LEADING_PIECE}{_VALUE}",
        rf"""{_NAME}=(?:''|"")(?P<secret>{_BARE_PIECE})""",
        rf"--[\w-]{{0,30}}?{_NAME}(?:[ \t]|\\\n)+(?!-){_VALUE}",
        # PowerShell's and Go's options have one dash, but openssl's `-key` names a file.
        rf"(?<!\S)-[a-z]{{0,20}}?(?:password|passwd|pwd|token|secret|apikey)[ \t]+(?!-){_VALUE}",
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
    # Whatever its name: a variable's, a long option's, a header's or a key's value that no person made up.
    "random": (
        rf"(?<![\w./-])(?![\w-]{{0,40}}?{_PUBLIC}{_QUOTE}[=:])[a-z_-][\w-]{{0,40}}+"
        rf"{_QUOTE}(?:=|: +|:(?=\\?[\"']))"
        rf"{_QUOTE}(?P<secret>(?-i:{_JUMBLE}|{_HEX}))(?![\w./-])",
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
_QUOTED_PIECE = r"""(?:'(?![\s;&|)<>,}\]])[^'\n]*+'|"(?![\s;&|)<>,}\]])[^"$`\n]*+")"""
_TIGHT_PIECE = r"""(?:'(?![)<>,}\]])[^'\s;&|]++'|"(?![)<>,}\]])[^"$`\s;&|]++")"""
_UNMISTAKABLE = r"(?=.*\d)(?=.*[A-Za-z])[^\s/.]{12,}"
_BETWEEN = r"""['"\\]*"""
_LONG = 8


def without_shapes(text: str, signs: Iterable[str], taken: set[str]) -> str:
    """Adds what it takes out to `taken`."""
    found: set[str] = set()
    for sign in signs:
        for shape in _SHAPES[sign]:
            text = _without_shape(text, shape, found)
    taken.update(found)
    return without_values(text, [value for value in found if re.fullmatch(_UNMISTAKABLE, value)])


def _without_shape(text: str, shape: str, taken: set[str]) -> str:
    parts, done = [], 0
    for found in re.finditer(shape, text, flags=re.IGNORECASE):
        (start, end), secret = found.span("secret"), found["secret"]
        if start < done or _NO_SECRET.match(secret):
            continue
        opening = text[start - 1 : start]
        quote = opening if opening in ("'", '"') and text.startswith(opening, end) else ""
        if opening != "'" and _EXPANSION.search(secret):
            later = re.compile(_QUOTED_PIECE + "++").match(text, end + len(quote)) if quote else None
            if later and not _NO_SECRET.match(later[0][1:]) and later[0][1] not in "/.":
                parts += [text[done : later.start()], MARK]
                done = later.end()
            continue
        rest = _rest_of_word(text, end + len(quote), is_quoted=bool(quote))
        taken.update((secret, secret + re.sub(r"""['"\\]""", "", rest)))
        parts += [text[done:start], MARK, quote]
        done = end + len(quote) + len(rest)
    return "".join([*parts, text[done:]])


def _rest_of_word(text: str, start: int, *, is_quoted: bool) -> str:
    """The later pieces of a value such as `"ab"'cd'ef`.

    After a bare piece a quote may close an outer string, so what it seems to open can hold no space.
    """
    if not text[start : start + 1].strip() and not (is_quoted and text.startswith(" + ", start)):
        return ""
    pieces = rf"(?: \+ )?{_QUOTED_PIECE}|{_BARE_PIECE}" if is_quoted else rf"{_TIGHT_PIECE}(?:{_BARE_PIECE})?"
    found = re.compile(f"(?:{pieces})++").match(text, start)
    return found[0] if found else ""


def without_values(text: str, values: list[str]) -> str:
    """Each wherever it stands as a word, or its start where a quotation was cut short."""
    longest_first = sorted(set(values) - {MARK}, key=lambda value: (-len(value), value))
    whole = [re.escape(each) + (r"(?![A-Za-z\d])" if len(each) < _LONG else "") for each in longest_first]
    starts = sorted({re.escape(each[:_LONG]) for each in longest_first})
    pattern = rf"(?<![A-Za-z\d])(?:{'|'.join(whole)})|(?:{'|'.join(starts)})\S{{0,200}}?(?=\.\.\.)"
    return re.sub(pattern, MARK, text) if whole else text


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
