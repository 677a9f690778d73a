"""Quick signs that a text may hold a secret of some shape. `patterns.py` has the shapes."""

from __future__ import annotations

MARK = "REDACTED"
VENDORS = """ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- gldt- glrt- sk- sk_live_ sk_test_ rk_live_
whsec_ xoxb- xoxp- xoxa- xoxs- xoxe- xapp- hf_ pypi- AIza GOCSPX- hvs. ya29. SG. dckr_pat_ dop_v1_
doo_v1_ shpat_ shpss_ shpca_ sbp_ glsa_ sntrys_ tskey- dapi ATATT AGE-SECRET-KEY- pscale_pw_ pscale_tkn_
PMAK- pul- dp.pt. dp.st.""".split()

_NAMES = """key token secret pass pw _pat cred auth cookie signature mnemonic salt jwt bearer psk otp pepper
_sas pin= sessionid sessid seed_phrase access_code license_code licence_code assertion wallet_seed private=
hmac=""".split()
_WORDS = {
    "private-key": ("private key",),
    "header": ("bearer ", "authorization", "cookie:"),
    "webhook": ("hooks.", "/webhook", "api.telegram.org"),
    "connection": ("@tcp(", "pgpass"),
    "name": (*_NAMES, "sig="),
    "statement": ("password ", "identified ", "expect ", "securestring", "net user "),
}
_VARIABLES = tuple("KEY TOKEN SECRET PASS PASSWORD PASSWD PASSPHRASE _PWD _PAT CREDENTIALS".split())
_LEAST_TOKEN = 16
_LEAST_RANDOM = 20
_NOT_IN_TOKENS = str.maketrans(dict.fromkeys("/\\'\"=:,;()[]{}<>|&$*@`", " "))


def signs_in(text: str) -> list[str]:
    lowered = text.lower()
    signs = [sign for sign, words in _WORDS.items() if any(map(lowered.__contains__, words))]
    if "://" in text and "@" in text:
        signs.append("url")
    words = text.translate(_NOT_IN_TOKENS).split()
    if any([len(word) >= _LEAST_TOKEN and _may_be_a_token(word) for word in words]):
        signs.append("token")
    has_names = "=" in text or ":" in text
    if has_names and any([len(word) >= _LEAST_RANDOM and _may_be_random(word) for word in words]):
        signs.append("random")
    return signs


def names_a_secret(variable: str) -> bool:
    return variable.upper().endswith(_VARIABLES)


def _may_be_random(word: str) -> bool:
    letters = word.replace("-", "").replace("_", "").replace("+", "")
    return letters.isalnum() and sum(map(str.isdigit, letters)) > 1


def _may_be_a_token(word: str) -> bool:
    parts = word.replace("-", "_").replace(".", "_").split("_")
    is_prefixed = len(parts) > 1 and max(map(len, parts)) >= _LEAST_TOKEN and any(map(str.isdigit, word))
    return is_prefixed or word.startswith((*VENDORS, "AKIA", "ASIA", "eyJ", "AA"))
