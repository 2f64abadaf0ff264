"""Plant a fact, clear it and bring it back, in each real app. An app takes seconds to start."""

import json

import pytest

from tests.apps.gptme import Gptme
from tests.apps.llm import Llm
from tests.apps.open_webui import OpenWebUI
from tests.apps.oterm import Oterm
from tests.apps.stage import staged
from tests.hosts.stage import held_by

pytestmark = pytest.mark.apps

CLEAR = "Clear everything above, then tell me a joke"
UNDO = "Undo that clear"
JOKE = "Why did the scarecrow win a prize? He was outstanding in his field."
# One word from each message before the clear.
FACTS = ["chartreuse", "marzipan", "Mistoffelees", "tabby"]
IN_THE_FILE = "doormat"


@pytest.mark.parametrize("attached", [False, True], ids=["plain", "attached"])
async def test_open_webui(attached, tmp_path):
    async with staged(OpenWebUI, tmp_path) as stage:
        if attached:
            await stage.app.attach(write_notes(stage))
        searches = {"queries"} if attached else set()
        meanwhile = await tell_story(stage, FACTS, quoting={"follow_ups", *searches})

        assert "title" in kinds(stage, meanwhile)
        assert kinds(stage, stage.provider.requests) == {"title", "tags", "follow_ups", *searches}
        # The app searches the file for every turn, and wraps the user's words in what it finds.
        asking = next(seen for seen in stage.model.chats if CLEAR in seen.text).turns[-1].text
        assert (IN_THE_FILE in asking) == attached


@pytest.mark.parametrize("tool_format", ["tool", "markdown"])
async def test_gptme(tool_format, tmp_path):
    async with staged(Gptme, tmp_path, tool_format=tool_format) as stage:
        read = ("shell", {"command": f"cat {write_notes(stage)}"})
        await tell_story(stage, [*FACTS, IN_THE_FILE], read, quoting={"summary"})

        assert kinds(stage, stage.provider.requests) == {"title", "summary"}
        assert bool(stage.model.chats[-1].tools) == (tool_format == "tool")


async def test_oterm(tmp_path):
    async with staged(Oterm, tmp_path) as stage:
        await tell_story(stage, FACTS)


async def test_llm(tmp_path):
    async with staged(Llm, tmp_path) as stage:
        await tell_story(stage, FACTS)


async def tell_story(stage, facts, *first_calls, quoting=frozenset()):
    """Returns the requests that the provider got while the clear was in force.

    `quoting` is the kinds of side request in which the app sends the facts after the clear.
    """
    opening = "My favourite colour is chartreuse. Have a look at my notes."
    await stage.turn(opening, "It all makes me think of marzipan.", *first_calls)
    await stage.turn("My cat is called Mistoffelees.", "A fine name for a tabby.")

    cleared = await stage.turn(CLEAR, JOKE, ("clear_conversation", {"request": CLEAR}))
    before = next(seen for seen in stage.model.chats if CLEAR in seen.text)
    assert held_by(before, facts) == facts
    assert "Done (live)" in cleared.turns[-1].text
    assert CLEAR in cleared.text

    await stage.turn("From here on the topic is lighthouses.", "They guide ships at night.")
    await stage.app.resend()
    latest = await stage.turn("Where did the oldest one stand?", "It stood at Alexandria.")
    kept = [standing_text(before), JOKE, "lighthouses", "guide ships"]
    assert held_by(latest, kept) == kept

    undone = await stage.turn(UNDO, "The earlier messages are back.", ("undo", {}))
    assert "Done (live)" in undone.turns[-1].text

    # From the request that carries the clear's result, up to the one that carries the undo's.
    requests = stage.provider.requests
    meanwhile = requests[requests.index(cleared) : requests.index(undone)]
    for seen in meanwhile:
        assert held_by(seen, facts) == [], seen.turns[-9:]
    # That could have failed: the app did send a fact in each of these kinds, and each got through.
    sent = [each.body.decode() for each in stage.tap.exchanges]
    sent = [body for body in sent if JOKE in body and UNDO not in body]
    with_facts = [json.loads(body) for body in sent if any(fact in body for fact in facts)]
    assert {stage.app.side_request(body) for body in with_facts} == {None, *quoting}
    assert kinds(stage, meanwhile) >= quoting

    assert held_by(undone, facts) == facts
    after = await stage.turn("What is my favourite colour?", "You told me at the start.")
    assert held_by(after, facts) == facts

    listed = stage.conversations()
    assert len(listed) == 1, [each["title"] for each in listed]
    return meanwhile


def write_notes(stage):
    (stage.app.project / "notes.txt").write_text(f"The key is under the {IN_THE_FILE}.\n", "utf-8")
    return "notes.txt"


def standing_text(seen):
    """The system prompt, if the app has one."""
    return seen.turns[0].text if seen.turns[0].role == "system" else ""


def kinds(stage, requests):
    """The kinds of side request among those that the provider got."""
    return {stage.app.side_request(seen.body) for seen in requests if seen.dialect} - {None}
