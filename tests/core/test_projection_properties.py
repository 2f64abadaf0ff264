"""Random chats with random edits between their steps, in every dialect."""

import itertools
import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ctxedit.core.alignment import History
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Actor
from ctxedit.core.messages import Kind, digest
from ctxedit.core.nodes import Placed
from ctxedit.dialects import DIALECTS, wire
from ctxedit.dialects.reader import RequestReader
from ctxedit.service import commands, planning, policy
from ctxedit.service.projecting import Projector, projected
from ctxedit.service.results import Refusal
from ctxedit.service.view import ConversationView
from tests.support.provider import Call, Reply, answer, refusal
from tests.support.wires import WIRES

RULES = "<system-reminder>\nCLAUDE.md says: use tabs.\n</system-reminder>\n"
# The provider's rules for these models are in tests/support/provider.
MODELS = {
    "anthropic": ["strict", "bound", "manual", "with-system", "deepseek", "kimi-manual"],
    "openai-chat": ["strict", "deepseek", "anthropic/strict"],
    "openai-responses": ["strict", "deepseek"],
}


class Simulation:
    """The gateway's part with no I/O: each request is projected and shown to the provider."""

    def __init__(self, dialect, model):
        self.wire, self.dialect, self.model = WIRES[dialect], DIALECTS[dialect], model
        self.conversation, self.reader = Conversation("test"), RequestReader()
        self.projector = Projector(self.conversation)
        self.history, self.path, self.waiting = [], [], []
        self.words = (f"<{number}>" for number in itertools.count())

    def body(self):
        body = self.wire.body(self.model, "Be brief.", self.history)
        if "manual" in self.model:
            body["thinking"] = {"type": "enabled", "budget_tokens": 1024}
        return json.dumps(body, indent=1).encode()

    def chat(self):
        request = self.reader.read(self.dialect, self.body())
        for message in History(request.messages, "").messages[len(self.path) :]:
            self.path.append(self.conversation.add(self.path[-1] if self.path else None, message))
            self.path[-1].observed = message.by_model
        return request, ConversationView.of(self.conversation, self.path.copy())

    def project(self):
        request, chat = self.chat()
        chat = self.routed(chat, request)
        placed = Placed([node.message for node in chat.path], chat.path)
        afresh, continued = projected(chat, request, placed), self.projector(chat, request, placed)
        assert (continued.body, continued.prefix_hash) == (afresh.body, afresh.prefix_hash)
        return chat, afresh

    def routed(self, chat, request):
        return chat

    def step(self, calls, speaks, thinks):
        """The host sends what is due, and the model replies."""
        if self.waiting:
            self.history += self.wire.results([(c, next(self.words)) for c in self.waiting])
        else:
            rules = "" if self.history else RULES
            self.history.append(self.wire.user(rules + next(self.words)))
            if self.model == "with-system":
                self.history.append({"role": "system", "content": "The date has changed."})
        chat, result = self.project()
        sent = json.loads(result.body or self.body())
        assert refusal(self.wire.name, sent, self.model) is None
        self.check_text(chat, json.dumps(sent))
        made = [Call("read", {"path": next(self.words)}) for _ in range(calls)]
        thinks = thinks or self.model in ("manual", "deepseek")
        text = next(self.words) if speaks or not calls else ""
        items = answer(
            self.wire.name, sent, Reply(text, made, next(self.words) if thinks else None)
        )
        for item in items:
            signatures = (
                block.signature for block in self.dialect.message(wire.dumps(item)).blocks
            )
            self.conversation.prefix_hashes.update(
                {digest(s): result.prefix_hash for s in signatures if s and result.prefix_hash}
            )
        self.history += items
        self.waiting = self.wire.calls(items)

    def check_text(self, chat, sent):
        assert "use tabs" in sent
        for node in chat.path:
            for block in chat.blocks(node):
                if block.kind in (Kind.USER, Kind.ANSWER, Kind.RESULT):
                    is_protected = node is chat.prompt and not block.edited
                    assert (block.text in sent) == (is_protected or not block.removed), block
                    assert not (block.edited and block.original.text in sent)

    def edit(self, action):
        _, chat = self.chat()
        try:
            plan = planning.plan(chat, action, policy.EDITOR)
        except Refusal:
            return False
        if plan.changes:
            self.conversation.add_edit(plan.edit(chat, policy.EDITOR, next(self.words), Actor.USER))
        return True

    def any_action(self):
        count = len(self.chat()[1].path)
        number = st.integers(1, count)
        ref = number.map("m{}".format) | st.builds("m{}.{}".format, number, st.integers(1, 3))
        span = st.lists(number, min_size=2, max_size=2).map(lambda n: "m{}-m{}".format(*sorted(n)))
        refs = st.lists(ref | span, min_size=1, max_size=2).map(tuple)
        return st.one_of(
            st.builds(commands.Exclude, refs, st.sampled_from(["", "In short."])),
            st.builds(commands.Reword, ref, st.just(next(self.words))),
            st.builds(commands.Clear, st.integers(0, 2)),
            st.builds(commands.Restore, refs),
            st.builds(commands.Pin, refs, st.booleans()),
            st.sampled_from([commands.Undo(), commands.Redo()]),
        )


STEP = st.tuples(st.integers(0, 3), st.booleans(), st.booleans())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "model"), [(d, model) for d in WIRES for model in MODELS.get(d, ["strict"])]
)
@settings(max_examples=40, phases=[Phase.generate])
@given(data=st.data())
def test_every_projection_is_valid_and_undoing_all_gives_back_the_bytes(dialect, model, data):
    simulation = Simulation(dialect, model)
    for step in data.draw(st.lists(STEP, min_size=3, max_size=10)):
        simulation.step(*step)
        for _ in range(data.draw(st.integers(0, 2))):
            simulation.edit(data.draw(simulation.any_action()))
    for step in data.draw(st.lists(STEP, min_size=5, max_size=8)):
        simulation.step(*step)

    while simulation.edit(commands.Undo()):
        pass
    simulation.step(0, True, False)
    # The one exception: sealed reasoning that was written under an edit is not valid without it.
    simulation.conversation.prefix_hashes.clear()
    simulation.projector = Projector(simulation.conversation)
    assert simulation.project()[1].body is None


def test_reasoning_that_only_the_turn_in_progress_needed_goes_when_that_ends():
    simulation = Simulation("anthropic", "manual")
    for prompt, reply in ((RULES + "Hello", "<hi>"), ("Ready?", "<yes>")):
        simulation.history += [
            simulation.wire.user(prompt),
            {"role": "assistant", "content": reply},
        ]
    simulation.step(1, True, True)
    stale = simulation.history[-1]["content"][0]["signature"].encode()
    assert simulation.edit(commands.Reword("m2", "Good day"))
    for calls in (1, 1, 1, 0):
        simulation.step(calls, True, True)
        assert stale in simulation.project()[1].body
    simulation.step(0, True, True)
    assert stale not in simulation.project()[1].body


def test_what_is_kept_for_speed_is_counted_and_can_be_freed_at_any_time():
    simulation = Simulation("openai-chat", "strict")
    projector = simulation.projector
    for _ in range(3):
        simulation.step(0, True, False)
    assert simulation.edit(commands.Reword("m2", "Good day"))
    for _ in range(3):
        simulation.step(0, True, False)
    before = simulation.project()[1].body
    assert projector.bytes_held > 0
    projector.forget_copy()
    assert projector.bytes_held == 0
    assert simulation.project()[1].body == before
    assert 0 < projector.bytes_held < len(before)
