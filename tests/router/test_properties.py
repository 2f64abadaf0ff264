"""Random chats that are routed, trimmed, tidied and edited, in every dialect."""

import json
import random
import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ctxedit.config import Config
from ctxedit.core.edits import Replace
from ctxedit.core.messages import Kind
from ctxedit.core.pairs import begins_reply
from ctxedit.router.trimming import RECENT_STEPS
from ctxedit.service import commands
from ctxedit.service.routing import Router
from tests.core.test_projection_properties import MODELS, Simulation
from tests.support.wires import WIRES

TOPICS = ["cats", "rivers", "engines", "violins"]


class Routed(Simulation):
    def __init__(self, dialect, model, dice, seen):
        super().__init__(dialect, model)
        self.dice, self.seen, self.router = dice, seen, Router()
        self.config = Config(router_enabled=True, router_budget=dice.choice([0, 150]))
        # Long enough to be worth tidying. A path is one of few, and some outputs are failures.
        self.words = (f"{w} {dice.choice(TOPICS)} is a {'so and ' * 35}." for w in self.words)
        results, calls = self.wire.results, self.wire.calls
        self.wire = type(self.wire)()
        self.wire.results = lambda answered: results(
            [(call, dice.choice(["", "", "Error: "]) + text) for call, text in answered]
        )
        self.wire.calls = lambda items: calls(self.with_few_paths(items))

    def with_few_paths(self, value):
        if isinstance(value, dict):
            if "path" in value:
                value["path"] = self.dice.choice("ab")
            if isinstance(value.get("arguments"), str):
                value["arguments"] = json.dumps({"path": self.dice.choice("ab")})
        if isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                self.with_few_paths(inner)
        return value

    def routed(self, chat, request):
        route = self.router.route(chat, request, self.config, self.dice.choice([0, 999, 999]))
        if route:
            self.conversation.add_route(route)
        return chat.with_route(route)

    def check_text(self, chat, sent):
        assert "use tabs" in sent
        for block in (block for node in chat.path for block in chat.blocks(node)):
            is_left_out = block.node.depth in chat.left_out
            assert not (is_left_out and (chat.is_pinned(block) or block.node is chat.prompt))
            if block.kind in (Kind.USER, Kind.ANSWER, Kind.RESULT):
                is_protected = block.node is chat.prompt and not block.edited
                is_sent = is_protected or not (block.removed or is_left_out)
                assert (block.original.text in sent) == (is_sent and not block.edited), block
            if block.block_edit and block.block_edit.edit.label.startswith("tidied"):
                self.seen.add("note" if isinstance(block.block_edit.change, Replace) else "removal")
        self.seen.update(["route"] if chat.left_out else [])


@pytest.mark.parametrize(
    ("dialect", "model"), [(d, model) for d in WIRES for model in MODELS.get(d, ["strict"])]
)
def test_routed_and_tidied_requests_are_valid_and_bring_nothing_back(dialect, model):
    seen = set()

    @settings(max_examples=5, phases=[Phase.generate])
    @given(data=st.data(), seed=st.integers())
    def run(data, seed):
        dice = random.Random(seed)
        simulation = Routed(dialect, model, dice, seen)
        for _ in range(24):
            simulation.step(dice.choice([0, 0, 0, 1, 2]), dice.random() < 0.5, dice.random() < 0.5)
            if dice.random() < 0.2:
                simulation.edit(commands.Tidy())
            if dice.random() < 0.15:
                simulation.edit(data.draw(simulation.any_action()))

    run()
    assert seen == {"route", "note", "removal"}


class Trimmed(Routed):
    """Calls have bulky arguments, and any context counts as short of room."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.config = Config(
            trim_enabled=True,
            router_enabled=self.dice.random() < 0.3,
            router_budget=600,
            windows={"": self.dice.choice([400, 4000])},
        )
        self.words = (f"{words} {'So it goes. ' * 30}" for words in self.words)

    def with_few_paths(self, value):
        return value

    def check_text(self, chat, sent):
        assert "use tabs" in sent
        for block in (block for node in chat.path for block in chat.blocks(node)):
            is_gone = block.removed or block.node.depth in chat.left_out
            if block.trim:
                assert block.kind in (Kind.CALL, Kind.RESULT)
                assert (block.block_edit, chat.is_pinned(block)) == (None, False)
                assert sum(map(begins_reply, chat.path[block.node.depth + 1 :])) >= RECENT_STEPS
                assert (
                    json.dumps(block.stand_in)[1:-1][:16] in sent
                    or is_gone
                    or block.kind is Kind.CALL
                )
                self.seen.update([block.kind] if block.stand_in else [])
            if block.kind in (Kind.USER, Kind.ANSWER, Kind.RESULT):
                is_protected = block.node is chat.prompt and not block.edited
                is_whole = is_protected or not (is_gone or block.edited or block.stand_in)
                assert (block.original.text in sent) == is_whole, block
                # Each text has a number of its own, with which its stand-in opens too.
                mark = re.search(r"<\d+>", block.original.text)
                assert not (mark and mark[0] in sent and is_gone and not is_protected), block


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "model"), [(d, model) for d in WIRES for model in MODELS.get(d, ["strict"])]
)
def test_trimmed_requests_are_valid_and_bring_nothing_back(dialect, model):
    seen = set()

    @settings(max_examples=5, phases=[Phase.generate])
    @given(data=st.data(), seed=st.integers())
    def run(data, seed):
        dice = random.Random(seed)
        simulation = Trimmed(dialect, model, dice, seen)
        for _ in range(24):
            simulation.step(dice.choice([0, 1, 1, 1, 2]), dice.random() < 0.5, dice.random() < 0.5)
            if dice.random() < 0.15:
                simulation.edit(data.draw(simulation.any_action()))
            if dice.random() < 0.1:
                simulation.router = Router()

    run()
    assert seen == {Kind.CALL, Kind.RESULT}
