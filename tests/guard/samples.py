"""The model-labelled development messages in phrasings/."""

import json
import tomllib
from pathlib import Path

from benchmarks.guard import evaluate

FOLDER = Path(__file__).with_name("phrasings")
CHECKS = tomllib.loads((FOLDER / "checks.toml").read_text(encoding="utf-8"))
TOOLS = [*evaluate.load(FOLDER / "tools.jsonl")]
CLEARS = [
    json.loads(line)
    for path in sorted(FOLDER.glob("*.jsonl"))
    if path.stem != "tools"
    for line in path.read_text(encoding="utf-8").split("\n")
    if line
]


def labelled(label, lang=None):
    return [
        case["text"] for case in CLEARS if case["label"] == label and lang in (None, case["lang"])
    ]
