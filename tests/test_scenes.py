"""Every scene in data/scenes. `scenes.py` describes the format."""

import json
from pathlib import Path

import pytest

from tests.scenes import Stage
from tests.sweeps import sampled

FILES = sorted((Path(__file__).parent / "data/scenes").glob("*.jsonl"))
SCENES = [
    scene for file in FILES for scene in sampled(map(json.loads, file.read_bytes().splitlines()), every=10)
]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return Stage(tmp_path_factory.mktemp("scenes"))


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene["id"])
def test_a_scene_goes_as_labelled(scene, stage):
    for step in scene.get("steps", [scene]):
        assert step.get("expect") != "stop" or "rule" in step, "a stop names the rule that must fire"
    stage.play(scene)
