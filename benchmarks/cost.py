"""Billed input cost of long agent sessions: without ctxedit, with suggestions, with the router.

The sessions are seeded random walks of a coding agent over Python's standard library. Each request
goes through the gateway's own router and projection, and is then billed by a model of a provider's
cache that knows nothing of either. The agent does the same whatever it is sent, so this measures
cost alone: not the quality of answers, nor searches for what was left out.
"""

import argparse
import json
import random
import re
import statistics
import sysconfig
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

from ctxedit.config import Config
from ctxedit.core import tokens
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Actor
from ctxedit.core.nodes import Placed
from ctxedit.dialects import DIALECTS
from ctxedit.dialects.reader import RequestReader
from ctxedit.service import commands, planning, policy, routing, suggestions
from ctxedit.service.projecting import Projector
from ctxedit.service.view import ConversationView

PREAMBLE_TOKENS = 15_000
CACHE_SECONDS = 300
STEP_SECONDS = 10
ARMS = ("nothing", "suggestions", "router")


@dataclass(frozen=True)
class Kind:
    prompts: int
    # The mean number of calls in a turn, and the median pause before a prompt, in seconds.
    calls: float
    pause: float


KINDS = {
    "Long, tool-heavy": Kind(40, 6, 90),
    "Long, tool-heavy, no pauses": Kind(40, 6, 0),
    "Short, tool-heavy": Kind(8, 6, 90),
    "Long, no tools": Kind(150, 0, 45),
}


@cache
def sources():
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    texts = {path.name: path.read_text(encoding="utf-8")[:12_000] for path in paths}
    return {name: text for name, text in texts.items() if len(names_in(text)) >= 3}


def names_in(text):
    return re.findall(r"def (\w{5,})", text)


def session(kind, seed):
    """Each request, as the seconds since the one before and the messages that it adds."""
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
        yield kind.pause * dice.lognormvariate(0, 1.2), [*reply, ("user", prompt)]
        for _ in range(round(dice.expovariate(1 / kind.calls)) if kind.calls else 0):
            tool, arguments, output = work(dice, files, dice.choice(topics[-1]))
            id = f"toolu_{dice.getrandbits(80):020x}"
            call = {"type": "tool_use", "id": id, "name": tool, "input": arguments}
            result = {"type": "tool_result", "tool_use_id": id, "content": output}
            yield STEP_SECONDS, [("assistant", [call]), ("user", [result])]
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


class Provider:
    """A prompt cache whose entries last five minutes from their latest use."""

    def __init__(self, read, write, *, marked):
        """`marked`: entries end only where a request ended, and are looked for 20 blocks back."""
        self.read, self.write, self.marked = read, write, marked
        self.used, self.bill = {}, 0

    def charge(self, messages, now):
        keys = list(accumulate(messages, lambda key, m: hash((key, m.role, m.blocks)), initial=0))
        sizes = [tokens.of_messages([message]) for message in messages]
        ends = list(accumulate(sizes, initial=PREAMBLE_TOKENS))
        places = range(len(keys))
        looked_at = [0, *places[-21:]] if self.marked else places
        alive = [p for p in looked_at if now - self.used.get(keys[p], -1e9) < CACHE_SECONDS]
        cached = ends[alive[-1]] if alive else 0
        for place in (0, *alive[-1:], -1) if self.marked else places:
            self.used[keys[place]] = now
        self.bill += cached * self.read + (ends[-1] - cached) * self.write


def providers():
    return {
        "marked": Provider(0.1, 1.25, marked=True),
        "automatic": Provider(0.1, 1, marked=False),
    }


def bills(requests, arm):
    conversation, reader, billers = Conversation("cost"), RequestReader(), providers()
    project, router = Projector(conversation), routing.Router()
    config = Config(router_enabled=arm == "router")
    items, path, now = [], [], 0
    for pause, added in requests:
        now += pause
        items += [json.dumps({"role": role, "content": c}).encode() for role, c in added]
        body = b'{"tools":[{"name":"search_context"}],"messages":[%s]}' % b",".join(items)
        request = reader.read(DIALECTS["anthropic"], body)
        for message in request.messages[len(path) :]:
            path.append(conversation.add(path[-1] if path else None, message))
        if arm == "suggestions" and path[-1].message.is_prompt:
            tidy(conversation, path, routing.cache_of(config, pause))
        chat = ConversationView.of(conversation, path.copy())
        if route := router.route(chat, request, config, pause):
            conversation.add_route(route)
        sent = project(chat.with_route(route), request, Placed(request.messages, path))
        for biller in billers.values():
            biller.charge(sent.messages or request.messages, now)
    return {name: biller.bill for name, biller in billers.items()}


def tidy(conversation, path, prices):
    """As `ctxedit suggest --apply` before each prompt."""
    chat = ConversationView.of(conversation, path.copy())
    if suggestions.review(chat, prices).pays:
        plan = planning.plan(chat, commands.Tidy(), policy.EDITOR)
        conversation.add_edit(plan.edit(chat, policy.EDITOR, f"tidy{len(path)}", Actor.USER))


def main(seeds):
    print(
        f"Billed input over {seeds} sessions each: mean, in plain tokens, and as a share of it.\n"
    )
    print("| Session | Cache | No ctxedit | Suggestions (worst) | Router (worst) |")
    print("|---|---|---|---|---|")
    for title, kind in KINDS.items():
        sessions = [list(session(kind, seed)) for seed in range(seeds)]
        paid = {arm: [bills(requests, arm) for requests in sessions] for arm in ARMS}
        for style in providers():
            base, *others = ([bill[style] for bill in paid[arm]] for arm in ARMS)
            cells = [
                f"{sum(own) / sum(base):.0%} ({max(map(float.__truediv__, own, base)):.0%})"
                for own in others
            ]
            mean = statistics.mean(base) / 1e6
            print(f"| {title} | {style} | {mean:.2f}M | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    main(parser.parse_args().seeds)
