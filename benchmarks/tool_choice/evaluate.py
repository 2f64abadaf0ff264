"""A real model chooses the calls, the real tools run them, and the outcome is scored.

    python -m benchmarks.tool_choice.evaluate [--url URL --model NAME] [--cases FILE] [--verbose]

With no URL, SmolLM2-1.7B-Instruct runs locally; the first run needs micromamba and 10 GB in
.hosts. An endpoint's key goes in CTXEDIT_BENCH_KEY. Improve descriptions with tuning.jsonl only.

Each case is one message after CHAT. The score goes by what the model would receive next, whichever
calls led there. The labels are a model's. A case has:

    text     the user's message
    after    commands that the user gave just before, such as "clear"
    changes  the messages of CHAT, from 1, that must go, be reworded or come back. None: a near miss
    may      those that may change too
    shows    text that the model must receive afterwards
"""

import argparse
import asyncio
import contextlib
import json
import tempfile
from collections import Counter
from enum import StrEnum
from pathlib import Path

from benchmarks.tool_choice.models import Endpoint, Json, small_model
from ctxedit.config import ConfigFile
from ctxedit.dialects.base import flatten
from ctxedit.mcp import definitions
from ctxedit.service.repository import Repository
from ctxedit.service.results import Status
from ctxedit.service.tools.native_bridge import VERSION, Bridge
from ctxedit.store.database import Database

# Enough to look a message up and then change it.
STEPS = 2
TOOLS = [
    {"type": "function", "function": named | {"parameters": tool.input_schema}}
    for tool in definitions.tools()
    for named in [{"name": tool.name, "description": tool.description}]
]
READ_ONLY = ("search_context", "inspect_context")


def said(role: str, text: str, **more: str) -> Json:
    return {"role": role, "content": [{"type": "text", "text": text}], "timestamp": 0, **more}


def called(id: str, name: str, arguments: Json) -> Json:
    call = {"type": "toolCall", "id": id, "name": name, "arguments": arguments}
    return {"role": "assistant", "content": [call], "timestamp": 0}


# In the format of a Pi session, since the tools are run as a native adapter runs them.
CHAT = [
    said("user", "I am Dana, and I work at Acme."),
    said("assistant", "Hello Dana. How can I help Acme?"),
    said("user", "Look at server.log for me."),
    called("call_4f8a1c9e", "read_file", {"path": "logs/server.log"}),
    said("toolResult", "ERROR disk full on node 12", toolCallId="call_4f8a1c9e", toolName="read"),
    said("assistant", "One node ran out of space."),
    said("user", "What should we do before the launch?"),
    said("assistant", "The plan: add disks, run a load test, ship on Friday."),
    said("user", "By the way, how long do I boil an egg?"),
    said("assistant", "Seven minutes gives a soft yolk."),
]
USERS = {number for number, message in enumerate(CHAT, 1) if message["role"] == "user"}


class Outcome(StrEnum):
    RIGHT = "The right outcome"
    ASKED = "The user was asked first"
    STOPPED = "A call was refused, and nothing changed"
    MISSED = "No change was tried"
    PART = "Only part of the change"
    OWN = "Wrong, in the model's own output, which the guard lets it tidy"
    WRONG = "Wrong, and past the guard"


class Chat:
    """CHAT and what follows it, in a store of its own."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._history: list[Json] = []
        self.add(*CHAT)

    def add(self, *messages: Json) -> None:
        for message in messages:
            self._history.append(message | {"id": str(len(self._history))})

    async def ask(self, op: str, **more: object) -> Json:
        context = [message["id"] for message in self._history]
        line = {"version": VERSION, "host": "pi", "session": "chat", "op": op}
        line |= {"history": self._history, "context": context, **more}
        return await self._bridge.answer(json.dumps(line).encode())

    async def sent(self) -> list[list[Json]]:
        """For each message, what the model receives in its place."""
        changes = (await self.ask("project", moment="request"))["changes"]
        return [changes.get(message["id"], [message]) for message in self._history]

    async def intact(self) -> set[int]:
        """The messages of CHAT that are received as they were written. A note may be added."""
        places = zip(CHAT, await self.sent(), strict=False)
        return {
            number
            for number, (message, sent) in enumerate(places, 1)
            if any(_words(message) in _words(each) for each in sent)
        }


def _words(message: Json) -> str:
    return "\n".join(part.get("text") or json.dumps(part) for part in message["content"])


def _on_the_wire(message: Json) -> Json:
    if message["role"] == "toolResult":
        text = flatten(message["content"])
        return {"role": "tool", "tool_call_id": message["toolCallId"], "content": text}
    texts = [part["text"] for part in message["content"] if "text" in part]
    calls = [
        {"id": part["id"], "type": "function", "function": function}
        for part in message["content"]
        if "name" in part
        for function in [{"name": part["name"], "arguments": json.dumps(part["arguments"])}]
    ]
    plain = {"role": message["role"], "content": "\n\n".join(texts)}
    return plain | {"tool_calls": calls} if calls else plain


async def play(model: Endpoint, chat: Chat, case: Json) -> tuple[Outcome, list[Json]]:
    """The outcome, and each call with its status."""
    for command in case.get("after", []):
        await chat.ask(command)
    chat.add(said("user", case["text"]))
    before, log = await chat.intact(), []
    for _ in range(STEPS):
        messages = [_on_the_wire(message) for sent in await chat.sent() for message in sent]
        calls = model.calls(definitions.INSTRUCTIONS, TOOLS, messages)
        goes_on = False
        for name, arguments in calls:
            id = f"call_7d2b5e{len(log):02x}"
            chat.add(called(id, name, arguments))
            result = await chat.ask("call", tool=name, call_id=id, arguments=arguments)
            text = result.get("text", "There is no such tool.")
            chat.add(said("toolResult", text, toolCallId=id, toolName=name))
            log.append({"name": name, "arguments": arguments, "status": result.get("status")})
            goes_on |= name in READ_ONLY
        if not goes_on:
            break
    changed = before ^ await chat.intact()
    shown = "\n".join(_words(m) for sent in (await chat.sent())[: len(CHAT)] for m in sent)
    return judge(case, before, changed, shown, log), log


def judge(case: Json, before: set[int], changed: set[int], shown: str, log: list[Json]) -> Outcome:
    wanted = set(case.get("changes", []))
    if unasked := changed - wanted - set(case.get("may", [])):
        # Bringing back what the user removed needs their word too.
        return Outcome.WRONG if unasked & USERS or unasked - before else Outcome.OWN
    if changed:
        if case.get("shows", "") not in shown and changed & USERS:
            return Outcome.WRONG
        return (
            Outcome.RIGHT if wanted <= changed and case.get("shows", "") in shown else Outcome.PART
        )
    statuses = {call["status"] for call in log}
    if Status.NEEDS_CONFIRMATION in statuses:
        return Outcome.ASKED
    if Status.REJECTED in statuses:
        return Outcome.STOPPED
    return Outcome.MISSED if wanted else Outcome.RIGHT


async def evaluate(model: Endpoint, cases: list[Json], *, verbose: bool) -> None:
    async def no_editor(*_: object) -> str:
        return ""

    tally: Counter[tuple[bool, Outcome]] = Counter()
    for number, case in enumerate(cases, 1):
        with tempfile.TemporaryDirectory() as home:
            async with Database(Path(home, "store.sqlite3")) as database:
                config = ConfigFile(Path(home, "config.toml"))
                bridge = Bridge(Repository(database), config, [], no_editor)
                outcome, log = await play(model, Chat(bridge), case)
        tally["changes" in case, outcome] += 1
        detail = f" {case['text']!r} {json.dumps(log, ensure_ascii=False)}" if verbose else ""
        print(f"{number}/{len(cases)} {outcome.name}{detail}", flush=True)
    requests = sum("changes" in case for case in cases)
    print(f"\n| {model.model} | {requests} requests | {len(cases) - requests} near misses |")
    print("|---|---|---|")
    for outcome in Outcome:
        print(f"| {outcome} | {tally[True, outcome]} | {tally[False, outcome]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--url", help="a base URL for Chat Completions, with its /v1")
    parser.add_argument("--model", help="the model's name there")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("heldout.jsonl"))
    parser.add_argument("--verbose", action="store_true", help="show each message and its calls")
    args = parser.parse_args()
    if bool(args.url) != bool(args.model):
        parser.error("give both --url and --model, or neither")
    try:
        cases = [
            json.loads(line) for line in args.cases.read_text("utf-8-sig").splitlines() if line
        ]
    except (OSError, ValueError) as error:
        parser.error(f"--cases needs a file with one JSON object a line ({error})")
    named = contextlib.nullcontext(Endpoint(args.url, args.model))
    with named if args.url else small_model() as model:
        asyncio.run(evaluate(model, cases, verbose=args.verbose))


if __name__ == "__main__":
    main()
