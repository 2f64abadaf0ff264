"""Made-up sessions to time: seeded random walks of a coding agent over the standard library."""

import random
import re
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Kind:
    prompts: int
    # The mean number of calls in a turn.
    calls: float


@cache
def sources():
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    texts = {path.name: path.read_text(encoding="utf-8")[:12_000] for path in paths}
    return {name: text for name, text in texts.items() if len(names_in(text)) >= 3}


def names_in(text):
    return re.findall(r"def (\w{5,})", text)


def session(kind, seed):
    """Each request, as the messages that it adds."""
    dice, files = random.Random(seed), dict(sources())
    topics, reply = [], []
    for _ in range(kind.prompts):
        roll = dice.random()
        if not topics or roll < 0.3:
            topics.append(dice.sample(sorted(files), 4))
        elif roll < 0.45:
            topics.append(dice.choice(topics))
        path = dice.choice(topics[-1])
        name = dice.choice(names_in(files[path]))
        asks = [f"Fix {name} in {path}.", f"Why does {name} fail?", f"Add tests for {name}."]
        prompt = dice.choices([*asks, "Yes, go ahead.", "Recap."], [9, 9, 9, 5, 1])[0]
        yield [*reply, ("user", prompt)]
        for _ in range(round(dice.expovariate(1 / kind.calls)) if kind.calls else 0):
            tool, arguments, output = work(dice, files, dice.choice(topics[-1]))
            id = f"toolu_{dice.getrandbits(80):020x}"
            call = {"type": "tool_use", "id": id, "name": tool, "input": arguments}
            result = {"type": "tool_result", "tool_use_id": id, "content": output}
            yield [("assistant", [call]), ("user", [result])]
        start = max(0, files[path].find(f"def {name}"))
        reply = [("assistant", f"About {name} in {path}:\n{files[path][start : start + 1500]}")]


def work(dice, files, path):
    text = files[path]
    name = dice.choice(names_in(text))
    match dice.choices(["read", "grep", "edit", "test"], [35, 20, 25, 20])[0]:
        case "read":
            return "Read", {"file_path": path}, text
        case "grep":
            lines = (f"{p}: {x}" for p, t in files.items() if name in t for x in t.splitlines())
            found = [line for line in lines if name in line]
            return "Grep", {"pattern": name}, "\n".join(found[:60])
        case "edit":
            old = text[(start := text.find(f"def {name}")) : start + 200]
            new = f"{old}  # {dice.getrandbits(24)}"
            arguments = {"file_path": path, "old_string": old, "new_string": new}
            if dice.random() < 0.1:
                return "Edit", arguments, "Error: the text to replace was not found."
            files[path] = text.replace(old, new, 1)
            return "Edit", arguments, "The file has been updated."
    log = "\n".join(f"test_{n} ok ({dice.random():.2f}s)" for n in names_in(text))
    failure = f"Exit code 1\n{text[(start := text.find(name)) : start + 1200]}\n"
    return "Bash", {"command": f"pytest test_{path}"}, failure * (dice.random() < 0.35) + log
