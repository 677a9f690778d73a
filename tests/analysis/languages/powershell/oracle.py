"""Our reading of PowerShell text beside the real parser's. Nothing is run.

python -m tests.analysis.languages.powershell.oracle FILE...    # scripts, or JSON lines with a `command`
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cmdguard._analysis.languages.powershell.syntax import parse, tree, unreadable

KINDS = ("commands", "methods", "redirects")


def real_readings(texts):
    """None for a text that is rejected."""
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "texts.json"), Path(folder, "readings.json")
        given.write_text(json.dumps(texts))
        env = {
            **os.environ,
            "HOME": folder,
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
        }
        script = Path(__file__).with_suffix(".ps1")
        subprocess.run(["pwsh", "-NoProfile", "-File", script, given, found], env=env, check=True)
        rows = json.loads(found.read_text(encoding="utf-8"))
    return [None if row["errors"] else {kind: sorted(row[kind]) for kind in KINDS} for row in rows]


def our_reading(text):
    def word(element):
        is_plain = isinstance(element.value, tree.Text) and not element.parameter
        return element.value.text if is_plain else text[element.start : element.end]

    nodes = [parse(text)]
    if unreadable(nodes[0]):
        return None
    found = {kind: [] for kind in KINDS}
    for node in nodes:
        if isinstance(node, tree.Command):
            found["commands"].append([word(element) for element in node.elements])
        elif isinstance(node, tree.Member) and node.arguments is not None:
            found["methods"].append(text[node.start : node.end])
        elif isinstance(node, tree.Redirect) and node.target:
            found["redirects"].append(word(node.target))
        nodes += [child for child in node if isinstance(child, tuple)]
    return {kind: sorted(items) for kind, items in found.items()}


def disagreements(texts):
    readings = zip(texts, map(our_reading, texts), real_readings(texts), strict=True)
    return [(text, ours, real) for text, ours, real in readings if ours != real]


def main(paths):
    texts = []
    for path in paths:
        data = Path(path).read_bytes()
        text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig", "replace")
        is_lines = path.endswith(".jsonl")
        texts += [json.loads(line)["command"] for line in text.split("\n") if line] if is_lines else [text]
    wrong = disagreements(texts)
    for text, ours, real in wrong:
        print(repr(text[:200]))
        if ours and real:
            for name, one, other in (("ours", ours, real), ("real", real, ours)):
                print(
                    f"  {name}:",
                    [item for kind in KINDS for item in one[kind] if item not in other[kind]][:3],
                )
        else:
            print("  only the real parser rejects it" if ours else f"  {unreadable(parse(text))[0]}")
    print(f"{len(texts) - len(wrong)} of {len(texts)} agree")


if __name__ == "__main__":
    main(sys.argv[1:])
