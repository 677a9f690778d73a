"""Reading what the releases wrote. In their files, @PYTHON@ and @SITE@ stand for the installation."""

import json
from pathlib import Path

RELEASES = ("0.1.0", "0.2.0")
HOME = "/home/dev"
LOG = ".local/state/cmdguard/log.jsonl"


def path(name, release="0.1.0"):
    """By default in the first release, which wrote version 1 of most formats."""
    return Path(__file__).parents[1] / f"data/release-{release}" / name


def text(name, release="0.1.0"):
    return path(name, release).read_text()


def data(name, release="0.1.0"):
    return json.loads(text(name, release))


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]
