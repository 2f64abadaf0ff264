import ast
import json
import re
from pathlib import Path

import aiohttp
import pytest
from msgspec import structs

import ctxedit
from ctxedit import web
from ctxedit.core.edits import Actor
from ctxedit.core.messages import Kind
from ctxedit.core.second_pass import Road
from ctxedit.phrases import FOLDER, LANGUAGES, Phrase, PhraseData, catalogue, translated
from ctxedit.router.cache import CacheVerdict
from ctxedit.router.choice import Why
from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.views import Status
from ctxedit.service.results import Effect
from ctxedit.service.usage import Category

SOURCE = Path(ctxedit.__file__).parent
ENGLISH = catalogue("en")
NAMED = {
    "kind": Kind,
    "status": Status,
    "category": Category,
    "effect": Effect,
    "actor": Actor,
    "short.actor": Actor,
    "road": Road,
    "why": Why,
    "verdict": CacheVerdict,
}


def placeholders(entry):
    return set(re.findall(r"\{(\w+)\}", str(entry)))


def read(*patterns):
    return [path.read_text(encoding="utf-8") for each in patterns for path in SOURCE.glob(each)]


def uses():
    """Each id that Python code spells out, with the names of the parameters that it gives."""
    for source in read("**/*.py"):
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and call.args:
                name, first = ast.unparse(call.func), call.args[0]
                is_ours = name == "Phrase" or (name.endswith("say") and "ctxedit.tui" in source)
                ids = [first.body, first.orelse] if isinstance(first, ast.IfExp) else [first]
                for id in ids if is_ours else []:
                    if isinstance(id, ast.Constant):
                        yield id.value, {keyword.arg for keyword in call.keywords}


def test_each_catalogue_is_listed_and_says_all_that_english_does():
    assert {path.name for path in FOLDER.iterdir()} == set(LANGUAGES)
    for code in LANGUAGES:
        parts = [json.loads(path.read_bytes()) for path in (FOLDER / code).iterdir()]
        assert sum(map(len, parts)) == len(catalogue(code)), "an id is in two files"
    for own in map(catalogue, LANGUAGES):
        assert own.keys() == ENGLISH.keys()
        differing = {id for id in own if placeholders(own[id]) != placeholders(ENGLISH[id])}
        # This one needs no word for what is being named.
        assert differing <= {"refusal.name"}


def test_each_id_in_the_source_has_an_entry_and_fills_it():
    found = list(uses())
    assert {"did.exclude", "short.usage.of"} <= dict(found).keys()
    assert [
        id for id, given in found if id not in ENGLISH or placeholders(ENGLISH[id]) - given
    ] == []


def test_there_is_a_word_for_all_that_the_page_and_the_service_name():
    named = set(re.findall(r'\bt\("([^"]+)"', "".join(read("web/static/**/*.js"))))
    named |= {f"{prefix}.{value}" for prefix, values in NAMED.items() for value in values}
    assert named - ENGLISH.keys() == set()


def test_each_refusal_that_can_reach_the_page_has_a_heading():
    source = "".join(
        read("service/editor/*.py", "service/planning/*.py", "compare/*.py", "web/*.py")
    )
    named = {f"reason.{name.lower()}" for name in re.findall(r"Reason\.([A-Z_]+)", source)}
    assert named - ENGLISH.keys() == set()


def test_a_phrase_is_english_and_is_translated_with_those_inside_it():
    label = Phrase("did.undo", change=Phrase("did.drop", name="{n}"))
    assert label == Phrase.of(label.data) == "undid the change that deleted the branch {n}"
    assert translated(label, "zh") == "撤销：删除了分支 {n}"
    assert translated(str(label), "zh") == label
    assert [Phrase("messages", n=n) for n in (1, 2000)] == ["1 message", "2,000 messages"]


async def test_a_stored_label_can_be_translated(world, chat):
    await world.settle()
    for action in (commands.Exclude(("m1",)), commands.Undo(), commands.Redo()):
        async with Editor.at(world.home) as editor:
            await editor.apply("", action)
    async with Editor.at(world.home) as editor:
        workspace = await editor.open()
    labels = [translated(entry.label, "zh") for entry in workspace.history()]
    assert labels == ["重做：排除了 m1", "撤销：排除了 m1", "排除了 m1"]


@pytest.mark.parametrize("data", [None, PhraseData("did.unknown"), PhraseData("did.exclude")])
async def test_a_label_that_another_version_stored_stays_english(world, chat, data):
    await world.settle()
    async with Editor.at(world.home) as editor:
        await editor.apply("", commands.Exclude(("m1",)))
        [edit] = (await editor.open()).view.log
    label = structs.replace(edit, label_data=data).phrase
    assert translated(Phrase("did.undo", change=label), "zh") == "撤销：excluded m1"


async def test_the_web_api_speaks_english_unless_it_is_asked_for_data(world, chat):
    await world.settle()
    said = []
    async with web.serve(world.home, port=0) as url:
        for headers in ({}, {"Ctxedit-Phrases": "data"}):
            async with aiohttp.request("GET", f"{url}api/conversations/x", headers=headers) as got:
                said.append((await got.json())["message"])
    assert said == [
        "There is no conversation 'x': `ctxedit list` shows them.",
        {"id": "refusal.noConversation", "params": [["name", "'x'"]]},
    ]
