"""P3 on each way through the gateway, in each state that an edited chat can be in."""

import gzip
import json

import aiohttp
import pytest

from ctxedit.service.editor import purging
from ctxedit.service.editor.opening import Editor
from tests.faults import breaking
from tests.recognition.test_adoption import TURNS, cleared_off_the_gateway, defer_a_clear, direct

LABELLED = "\n".join(f"User: {asked}\nAssistant: {answer}" for asked, answer in TURNS)
BARE = "\n".join(text for turn in TURNS for text in turn)


async def talked(world):
    chat = world.chat(session="one")
    for turn in TURNS:
        await chat.say(*turn)
    return chat


async def cleared(world):
    chat = await talked(world)
    await chat.clear()
    return chat


async def seen_and_then_cleared_off_the_gateway(world):
    return await defer_a_clear(await talked(world))


async def edit_lost(world):
    chat = await talked(world)
    async with breaking.stopped(world) as store:
        breaking.execute(store, f"VACUUM INTO '{world.home / 'backup'}'")
    await chat.clear()
    await world.settle()
    breaking.replace(store, (world.home / "backup").read_bytes())
    return chat


async def store_broken(world):
    chat = await cleared(world)
    async with breaking.stopped(world) as store:
        breaking.overwrite_with_text(store)
    return chat


async def purged(world):
    chat = await cleared(world)
    await world.settle()
    async with Editor.at(world.home) as editor:
        await purging.run(editor, await editor.open(""))
    return chat


# A purged chat has no text to be known by, so it has a test of its own.
every_state = pytest.mark.parametrize(
    "state",
    [
        cleared,
        cleared_off_the_gateway,
        seen_and_then_cleared_off_the_gateway,
        edit_lost,
        store_broken,
    ],
)


async def reaching_provider(world, path, body, headers=None, encode=str.encode):
    """All that the provider gets of a request."""
    requests = world.provider.requests
    before, url = len(requests), f"{world.gateway}/test{path}"
    data = encode(json.dumps(body))
    async with aiohttp.request("POST", url, data=data, headers=headers) as response:
        await response.read()
    # The stand-in knows few of these routes, and its refusals are not the point here.
    seen, requests[before:] = requests[before:], []
    return " ".join(each.text for each in seen)


@every_state
@pytest.mark.parametrize(
    ("world", "path"),
    [
        ("anthropic", "/v1/messages"),
        ("anthropic", "/v1/messages/count_tokens"),
        ("openai-responses", "/v1/responses/compact"),
        ("gemini", "/v1beta/cachedContents"),
        ("openai-chat", "/tokenize"),
    ],
    indirect=["world"],
)
async def test_a_side_request_with_messages(world, path, state):
    chat, example = await state(world), world.chat()
    await direct(example, "I like tea.", "Likes tea.")
    user = chat.wire.user
    shapes = {
        "older": chat.body([*chat.history[:4], user("Summarise the conversation so far.")]),
        "labelled": chat.body([user(f"Summarise this conversation:\n\n{LABELLED}")], tools=False),
        "bare": chat.body([user(f"Any tasks in here?\n\n{BARE}")], tools=False),
        "after an example": chat.body([*example.history, user(BARE)], tools=False),
        "whole": chat.body(),
    }
    for name, body in shapes.items():
        assert "front door" not in await reaching_provider(world, path, body), name


@every_state
@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/v1/completions", "prompt"),
        ("/api/generate", "prompt"),
        ("/v1/chat/completions", "prompt"),
        ("/tokenize", "prompt"),
        ("/tokenize", "content"),
    ],
)
async def test_a_plain_prompt(world, path, key, state):
    await state(world)
    for headers, encode in [
        (None, str.encode),
        (None, lambda text: text.encode("utf-8-sig")),
        ({"content-encoding": "gzip"}, lambda text: gzip.compress(text.encode())),
    ]:
        for text in (LABELLED, BARE, [BARE]):
            sent = await reaching_provider(world, path, {key: text}, headers, encode)
            assert "front door" not in sent
    assert "def add" in await reaching_provider(world, path, {key: "def add(a, b):"})


async def test_a_purged_chat_that_a_plain_prompt_names_is_withheld(world):
    chat = await purged(world)
    receipt = str(chat.history).partition("[ctx-r-")[2].partition("]")[0]
    for prompt, headers in [(LABELLED, chat.headers), (f"{LABELLED}\n[ctx-r-{receipt}]", None)]:
        assert not await reaching_provider(world, "/v1/completions", {"prompt": prompt}, headers)
