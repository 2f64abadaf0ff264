"""A chat app with one chat open: how it turns its history into requests, and takes the replies."""

import copy
import json
import re
from dataclasses import dataclass

from tests.support import provider

from . import texts, wires
from .checks import Broken, Request, check
from .model import Call, Chat, Message, markers_of
from .texts import markers_in
from .wires import Entry

READ = {
    "name": "read",
    "description": "Read a file.",
    "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
}
SIGNATURE = re.compile(rb'"thoughtSignature":"([^"]+)"')
RECEIPT = re.compile(r"Done \(live\).*\[ctx-", re.DOTALL)
SUMMARY_HEADING = "\n\nEarlier, in brief: "


class Withheld(Exception):
    """The gateway answered a request of an edited chat with an error, which it may."""


@dataclass
class Habits:
    """How a host sends its history. Actions change these as a story goes on."""

    dialect: str
    system: str
    has_tools: bool
    streams: bool
    escapes_unicode: bool
    # `{name}` is a tool's own name, and `{camel}` the same in camel case.
    tool_names: str = "mcp__ctxedit__{name}"
    # How many prompts it sends, if not all, and whether it quotes the answer before the first.
    window: int | None = None
    folds: bool = False
    drops_calls: bool = False
    # What it adds to the newest prompt (`time` or `retrieval`), and whether before it.
    decoration: str | None = None
    decorates_before: bool = False


class Host:
    """Owns a chat of the reference model, and tells it all that is sent and received.

    Every request passes through `_post`, which checks it.
    """

    def __init__(self, story, habits, chat=None):
        self.story, self.habits, self.chat = story, copy.copy(habits), chat or Chat()
        self.name = "ABCDEFGH"[len(story.hosts)]
        self.session = f"story-{story.seed}-{self.name}" if story.has_sessions else None
        # A fork's new session id says nothing about where it comes from.
        self._is_session_known = False
        # Its latest turn request: the serial of the prompt, and the path and bytes.
        self.asked = self._latest = None
        self._decoration = ""
        story.hosts.append(self)

    def note(self, text):
        self.story.script.append(f"    {self.name} {text}")

    def message(self, role, text, calls=()):
        return Message(next(self.story.serials), role, text, list(calls))

    def call(self, tool, arguments):
        id = f"call_{self.story.rng.getrandbits(96):024x}"
        if tool == READ["name"]:
            return Call(tool, arguments, id)
        return Call(self._tool_name(tool), arguments, id, to_ctxedit=True)

    def _tool_name(self, tool):
        camel = re.sub("_(.)", lambda match: match[1].upper(), tool)
        return self.habits.tool_names.format(name=tool, camel=camel)

    # What it can do without becoming unrecognisable

    def can_go_on_from(self, history):
        """Whether a new prompt after these messages makes a request that shows its chat."""
        if history and (history[0].role != "user" or history[-1].role != "assistant"):
            return False
        return bool(self.session) or self.chat.is_identified_by(history)

    def can_resend(self, history):
        """Likewise for sending them as they are. They end in a prompt."""
        if self.can_go_on_from(history[:-1]):
            return True
        is_own = history[-1].serial > self.chat.shared_until
        is_repeat = self._encode(self._entries(history, self.window(history))) == self._latest
        return is_own and is_repeat and not (self.habits.decoration or self._decoration)

    # From history to request

    def window(self, history):
        """The messages that it sends. A window widens until it shows which chat this is."""
        starts = [i for i, message in enumerate(history) if message.role == "user"]
        earlier = starts[: 1 - self.habits.window] if self.habits.window else []
        for start in reversed(earlier):
            if self._is_session_known or self.chat.is_identified_by(history[start:]):
                return history[start:]
        return history

    def _entries(self, history, messages):
        prompt, entries = newest_prompt(messages), []
        for message in messages:
            is_past = message.serial < prompt.serial
            calls = [] if is_past and self.habits.drops_calls else message.calls
            said = [message.text] if message.text else []
            if message is prompt and self._decoration:
                parts = [self._decoration, message.text]
                said = ["\n\n".join(parts if self.habits.decorates_before else parts[::-1])]
            if entries and entries[-1].role == message.role and not entries[-1].calls:
                entries[-1] = Entry(message.role, entries[-1].texts + said, calls)
            elif said or calls:
                entries.append(Entry(message.role, said, calls))
        before = history[: -len(messages)]
        if self.habits.folds and before and before[-1].role == "assistant":
            quote = "\n".join(f"> {line}" for line in before[-1].text.split("\n"))
            entries[0].texts[0] = f"{quote}\n\n{entries[0].texts[0]}"
        return entries

    def _encode(self, entries, stream=True):
        habits, system = self.habits, self.habits.system
        if self.chat.summaries:
            system += SUMMARY_HEADING + self.chat.summaries[-1].text
        ours = [t | {"name": self._tool_name(t["name"])} for t in self.story.product.tools]
        tools = [READ, *ours] if habits.has_tools else []
        path, body = wires.encode(habits.dialect, system, entries, tools, stream and habits.streams)
        return path, self._bytes(body)

    def _bytes(self, body):
        return json.dumps(body, ensure_ascii=self.habits.escapes_unicode).encode()

    def _decorate(self):
        rng, writer = self.story.rng, self.story.writer
        if self.habits.decoration == "time":
            self._decoration = f"(Current time: {rng.randrange(24)}:{rng.randrange(10, 60)})"
        elif self.habits.decoration == "retrieval":
            source = f'<source id="1">{writer.text(rng)}</source>'
            self._decoration = f"{texts.RETRIEVAL_RULES}\n<context>\n{source}\n</context>"
        else:
            self._decoration = ""

    # Talking

    def prompt(self, text):
        message = self.message("user", text)
        self.chat.history.append(message)
        self.note(f"user: {text!r}")
        return message

    async def say(self, text=None, answer=None):
        """A whole turn, with fresh texts unless they are given."""
        self.prompt(text or self.story.text())
        await self.reply(answer or self.story.text())

    async def reply(self, text, calls=()):
        """Send the history. The model answers with this text and these calls."""
        has_ids = self.habits.dialect not in wires.WITHOUT_CALL_IDS
        made = [provider.Call(c.name, c.arguments, c.id if has_ids else None) for c in calls]
        received, seen = await self._send_turn(provider.Reply(text, made))
        if seen is None:
            raise Broken("the gateway answered in the model's place")
        if signature := SIGNATURE.search(received):
            calls[0].signature = signature[1].decode()
        message = self.message("assistant", text, calls)
        message.written_for = newest_prompt(self.chat.history).text
        self.chat.receives(message)
        self.note(" ".join([f"model: {text!r}", *(f"{c.name}({c.arguments})" for c in calls)]))

    async def command(self):
        """Send a history that ends in a typed command. Returns `applied`, or why it was not."""
        answer = self.story.text()
        received, seen = await self._send_turn(provider.Reply(answer), stream=False)
        message = self.message("assistant", wires.answer_text(self.habits.dialect, received))
        message.has_receipt = seen is None and bool(RECEIPT.search(message.text))
        self.chat.receives(message)
        self.note(f"{'model' if seen else 'gateway'}: {message.text!r}")
        return "applied" if message.has_receipt else "went to the model" if seen else "refused"

    async def use(self, tool, arguments):
        """The model calls one of ctxedit's tools, and the host runs it. Returns the result."""
        for _ in range(3):
            call = self.call(tool, arguments)
            await self.reply("", [call])
            call.result, result = await self.story.product.call(tool, arguments)
            self.note(f"result: {call.result!r}")
            if result["status"] != "retry":
                return result
            self.story.tally["retried calls"] += 1
            arguments = arguments | result["retry_with"]
        raise Broken("a call never found its chat")

    async def aside(self, system, prompt, extra, markers, session, model):
        """A side request. `system` is the text that must arrive, and any that follows it."""
        entries = [Entry("user", [prompt])]
        path, body = wires.encode(self.habits.dialect, "".join(system), entries, [], False)
        request = Request(self._bytes(body | extra), system[0], markers)
        await self._post(path, request, session, model)

    async def _send_turn(self, reply, stream=True):
        chat, history = self.chat, self.chat.history
        if history[-1].role == "user":
            self._decorate()
        messages = self.window(history)
        entries = self._entries(history, messages)
        groups = [markers_in(entry.text) for entry in entries]
        markers = set().union(*groups, *(c.markers for entry in entries for c in entry.calls))
        alone = {markers_in(message.text) for message in messages}
        merged = [group for group in groups if group not in alone]
        # New words that it sends only in a folded quote are not the message's to the gateway (9).
        folded = markers_of(filter(chat.was_changed_unseen, history[: -len(messages)]))
        chat.sends(messages, markers - (folded - chat.seen), merged)
        markers |= chat.summaries[-1].markers if chat.summaries else set()
        is_whole = messages is history and not (chat.compacted or self.habits.drops_calls)
        path, raw = self._latest = self._encode(entries, stream)
        prompt = newest_prompt(messages)
        self.asked = prompt.serial
        request = Request(raw, self.habits.system, markers, messages, prompt, is_whole)
        answered = await self._post(path, request, self.session, lambda _: reply)
        self._is_session_known = bool(self.session)
        return answered

    async def _post(self, path, request, session, model):
        story, dialect = self.story, self.habits.dialect
        status, received, seen = await story.product.post(path, request.raw, session, model)
        story.last_exchange = request.raw, seen.raw if seen else None
        story.tally["requests"] += 1
        story.tally[f"requests in {dialect}"] += 1
        story.tally[f"requests {'with' if session else 'without'} a session id"] += 1
        story.tally["requests with an edit in force"] += any(c for _, c in self.chat.in_force())
        if seen:
            if seen.refusal:
                why = provider.refusal(dialect, json.loads(request.raw), wires.MODEL)
                assert not why, f"The test's own request is invalid: {why}"
            story.tally += check(self.chat, request, seen)
            if received != seen.sent:
                raise Broken("the provider's reply was changed")
        elif status != 200:
            if not self.chat.log:
                raise Broken("a chat with no edits was withheld", received.decode())
            raise Withheld(received.decode())
        return received, seen


def newest_prompt(messages):
    return next(message for message in reversed(messages) if message.role == "user")
