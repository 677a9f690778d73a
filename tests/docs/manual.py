"""What the README and docs/ tell a reader to type."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): MarkdownIt().enable("table").parse(path.read_text("utf-8"))
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
_CALL = re.compile(r"(?:sudo )?cmdguard [a-z-]")


def fences(*languages):
    return [
        (page, token.content)
        for page, tokens in PAGES.items()
        for token in tokens
        if token.type == "fence" and token.info in languages
    ]


def inline(kind):
    return [
        (page, child)
        for page, tokens in PAGES.items()
        for token in tokens
        for child in token.children or ()
        if child.type == kind
    ]


def fenced_lines():
    """But for the linter's input, which is there to be flagged."""
    blocks = [text.replace("\\\n", "") for _, text in fences("sh") if "# cmdguard: ignore" not in text]
    lines = [re.sub(r"(^| +)# .*", "", line) for text in blocks for line in text.splitlines()]
    return list(dict.fromkeys(filter(None, lines)))


def own_commands():
    spans = [re.sub(r'^eval "\$\((.*)\)"$', r"\1", span.content) for _, span in inline("code_inline")]
    return sorted({text for text in (*fenced_lines(), *spans) if _CALL.match(text)})


def other_commands():
    return [line for line in fenced_lines() if not _CALL.match(line)]
