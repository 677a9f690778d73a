"""Our own PowerShell and cmd texts, and seeded mutations of them."""

import random
from pathlib import Path

DATA = Path(__file__).parent / "data"
SIGNS = [*"'\"`$@(){}[];,|&<>#.:-=+ \n\\*?!%^~\u2013\u201c", "$(", "@{", "--%", "2>", "::", "$x", '""', "%%"]

SYNTAX = [
    'cmd /c "rd /s /q \\"C:\\x\\""',
    "a 'it''s' \"say \"\"hi\"\" `\"x`\"`n`u{41}\" b`;c d'e f'g 'h'i",
    "a \u2013Force \u201cb c\u201d \u2018d\u2019",
    "a -b:c -d: e -f.g -h'i' --j=k -- - -1 b>c 2>$null 3>>log 4>&1 > 'o u t'",
    "a $HOME\\x ${env:ProgramFiles(x86)}\\y $b.c\\d $e[0] $f=1 .$g @h $i:j $k::l",
    "a b, c ,d (e).f() $(g; h)i @(j) @{k = l; 'm' = { n }} { o | p }",
    'a --% b; "c | d" %E% | f',
    '@\'\n$(a) \'@\n\'@ | b; @"\r\n$(c "d") `$(e)\r\n"@ > f',
    '"$(a "b $(c)") $(d `"e`") $f.g() $(h (i))"',
    "a `\n b |\n c\n # d\n | e && f ||\n g & h <# i #> j#k # l",
    "7z x; 1..3 | % { $_ }; 0x1F + 1.5e3kb; .\\a; . b; ..\\c; & 'd' e; .{ f }; ? g",
    "$a = $b = c; $d, $e = f; [int]$g += h; $i.j[0] ??= k; $l = if (m) { n } else { o }",
    "-not (a) -and !$b -or (c) -join ',' -f 1; $d ? (e) : (f); ${g}?.h(); $i++; ,(j)",
    "[a.b]::c(d:, 1)",
    "[a]::b((c), { d }).e[0].'f'().$g(); $h.Where{ i }; [j[k, l[]]]::new(); [Array]::Empty[int]()",
    "if (a) { b }\nelseif (c) { d }\n\nelse { e }; foreach ($f in g h) { i }; foreach-object j",
    ":o while (a) { do { break o } until (b) }; for ($i = 0; c; d) { e }; for (;;) { continue }",
    "switch -Regex (a) { b { c } { d } { e } default { f } }; switch -File g { h { i } }",
    "try { a } catch [b], [c] { d } catch { throw e } finally { exit (f) }; trap [g] { h }",
    "using namespace A.B\n[CmdletBinding()]\nparam(\n[Parameter(Position = 0)]\n[int]\n$a = (b))\nc",
    "function a-b($c = (d), [switch]$e) { begin { f } process { return g } end { h } }; filter i { j }",
    "class A : Exception { [int]$b = (c); static [void] D($e) { f } A() : base('x') { g } }",
    "enum H { I = 1; J }; a",
    *("a 'b", 'a "b', "a $(b", "a (b; c)", "a | 'b'", "a <b", "a >", "a b,", "@' a\n'@", '"$a: b"', "a |"),
    *(
        "if (a) b",
        "try { a }",
        "$a b",
        "1 = 2",
        "a)",
        "{ a",
        "@{ a }",
        "a && && b",
        "a <# b",
        "foreach (a) {}",
    ),
]


def cases(shell):
    lines = (DATA / f"{shell}.txt").read_text(encoding="utf-8").splitlines()
    return [tuple(line.split(" | ", 1)) for line in lines if line and not line.startswith("#")]


def commands(shell):
    return [command for _, command in cases(shell)] + (SYNTAX if shell == "powershell" else [])


def mutations(shell, count, seed, changes=2):
    chance, texts = random.Random(seed), commands(shell)
    for _ in range(count):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, changes)):
            at, other = chance.randrange(len(text) + 1), chance.choice(texts)
            piece = chance.choice(SIGNS) if chance.random() < 0.7 else other[chance.randrange(len(other)) :]
            text = text[:at] + piece + text[at + chance.choice((0, 0, 1, 5)) :]
        yield text
