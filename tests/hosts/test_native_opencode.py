"""The real OpenCode with the plugin, and no gateway."""

import json
import re
from dataclasses import dataclass

import pytest

from ctxedit.service import commands
from ctxedit.store.database import FILE_NAME
from tests.faults import breaking
from tests.hosts.native import natively
from tests.hosts.stage import held_by
from tests.hosts.test_story import LATER, RULE, SECRETS, compact, plant, system_prompt
from tests.support.hosts import HostError, OpenCode
from tests.support.hosts.opencode import Server
from tests.support.provider import Reply
from tests.support.world import CTXEDIT

pytestmark = pytest.mark.hosts


@pytest.fixture
def stage(tmp_path):
    with natively(OpenCode, tmp_path) as stage:
        stage.host.write_instructions(RULE)
        stage.host.write_file("notes.txt", "The key is under the doormat.\n")
        stage.host.write_file("attic/diary.txt", "Today I met an okapi.\n")
        yield stage


@dataclass
class Open:
    """A chat in an OpenCode that stays open."""

    server: Server
    id: str

    @classmethod
    def new(cls, server):
        return cls(server, server.ask("POST", "/session", {})["id"])

    def post(self, what, **body):
        return self.server.ask("POST", f"/session/{self.id}/{what}", body)

    def say(self, text):
        return self.post("message", parts=[{"type": "text", "text": text}])

    def fork(self):
        return Open(self.server, self.post("fork")["id"])

    def compact(self):
        self.server.compact(self)


def configure(stage, **settings):
    path = stage.host.home / ".config/opencode/opencode.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | settings), encoding="utf-8")


def test_a_clear_holds_on_every_road_and_in_one_chat_only(stage):
    """The story of `test_story`. Each process after the first resumes the chat."""
    model = stage.model
    chat, twin = plant(stage), plant(stage)
    standing = [RULE, system_prompt(model.last)]
    assert held_by(model.last, standing) == standing

    with stage.never_sending(*SECRETS):
        chat.say("ctx clear")
        assert "Done (native)" in model.last.text

    with stage.host.serving() as server:
        chat, twin = Open(server, chat.id), Open(server, twin.id)
        assert "Done (native)" in stage.use(chat, "Undo that clear", "undo")
        assert held_by(model.last, SECRETS) == SECRETS

        refusal = stage.use(chat, "What is 2+2?", "clear_conversation", request="Clear everything")
        assert "does not ask to clear" in refusal

        # The request that carries the tool's result is already without the history.
        assert "Done (native)" in stage.clear(chat)
        assert held_by(model.last, SECRETS + standing) == standing
        assert "then tell me a joke" in model.last.text

        with stage.never_sending(*SECRETS):
            chat.say(LATER)
            chat.fork().say("And in a fork?")
            assert held_by(model.last, [*standing, "lighthouses"]) == [*standing, "lighthouses"]

        twin.say("What do you know about me?")
        assert held_by(model.last, SECRETS) == SECRETS
        assert "ctxedit: the user cleared" not in model.last.text

        with stage.never_sending(*SECRETS):
            assert "tell me a joke" in compact(stage, chat, "The talk was of beacons.")
            chat.say("My pet is a quokka.")
            assert held_by(model.last, ["beacons", RULE]) == ["beacons", RULE]

        # A clear takes the summary too, which OpenCode's next compaction would begin with.
        assert "Done (native)" in stage.clear(chat, "Forget everything above")
        gone = [*SECRETS, "lighthouses", "beacons", "quokka"]
        assert held_by(model.last, gone) == []
        with stage.never_sending(*gone):
            assert "Forget everything above" in compact(stage, chat, "Nothing yet.")
            chat.say("What is left?")
            assert held_by(model.last, ["Nothing yet.", RULE]) == ["Nothing yet.", RULE]


def test_edits_of_every_kind_reach_the_request(stage):
    host, model = stage.host, stage.model
    # A server that the user added by hand must not take the place of the plugin's tools.
    server = {"type": "local", "command": [*map(str, CTXEDIT), "mcp"]}
    configure(stage, mcp={"ctxedit": server}, compaction={"tail_turns": 1})
    with host.serving() as server:
        chat = Open.new(server)
        reads = [host.read("notes.txt"), host.read("attic/diary.txt")]
        model.will(Reply("Let me look.", calls=reads), Reply("Acme hides its keys."))
        chat.say("I work at Acme.")
        assert b'"required":["request"]' in model.last.raw

        said = "Drop the output about the key"
        assert "Done (native)" in stage.use(chat, said, "exclude_range", start="m3.1")
        assert held_by(model.last, ["doormat", "okapi", "me look"]) == ["okapi", "me look"]

        said, all_of = "Drop all the old tool outputs", {"start": "m1", "end": "m4"}
        stage.use(chat, said, "exclude_range", only="tool_results", **all_of)
        assert held_by(model.last, ["okapi", "diary.txt"]) == ["diary.txt"]

        said, words = "Replace Acme by Initech everywhere", {"find": "Acme", "replace": "Initech"}
        stage.use(chat, said, "edit_message", everywhere=True, **words)
        assert "I work at Initech." in model.last.text

        with stage.never_sending("doormat", "okapi", "at Acme", "Acme hides"):
            # Deleting a message in OpenCode lifts no edit.
            answer = server.ask("GET", f"/session/{chat.id}/message")[2]["info"]["id"]
            server.ask("DELETE", f"/session/{chat.id}/message/{answer}")
            chat.fork().say("And in a fork?")
            chat.say("My pet is a quokka.")
            assert "I work at Initech." in compact(stage, chat, "They keep bees.")
            chat.say("And now?")
            assert held_by(model.last, ["bees", "quokka"]) == ["bees", "quokka"]

        # OpenCode kept the last turn beside its summary. Both go, and both come back.
        chat.post("command", command="ctx", arguments="clear")
        assert held_by(model.last, ["bees", "quokka"]) == []
        chat.post("command", command="ctx", arguments="undo")
        assert held_by(model.last, ["bees", "quokka"]) == ["bees", "quokka"]

        stage.edit(chat, commands.Reword("They keep bees", "wasps", "bees"))
        with stage.never_sending("bees"):
            assert "They keep wasps." in compact(stage, chat, "Insects.")

        # A title is made from all that came before the first prompt.
        shell = Open.new(server)
        shell.post("shell", agent="build", command="cat notes.txt")
        with stage.never_sending("doormat"):
            shell.say("ctx clear")
            shell.say("Hello")


def test_without_python_only_a_chat_with_edits_is_held_back(stage):
    chat = stage.host.session()
    chat.say("My favourite colour is chartreuse.")
    stage.edit(chat, commands.Clear())
    with stage.without_python(), stage.never_sending("chartreuse"):
        with pytest.raises(HostError, match="cannot start"):
            chat.say("What is it?")
        assert stage.host.session().say("Hello")


def test_a_chat_whose_edits_are_lost_is_held_back_until_the_repair(stage):
    store, backup = stage.state / FILE_NAME, stage.state / "backup"
    with stage.host.serving() as server:
        chat = Open.new(server)
        chat.say("My favourite colour is chartreuse.")
        breaking.execute(store, f"VACUUM INTO '{backup}'")
        stage.edit(chat, commands.Clear())

        breaking.replace(store, backup.read_bytes())
        with stage.never_sending("chartreuse"):
            error = str(chat.say("What is it?")["info"]["error"])
            assert re.search("lacks edits.*ctxedit repair.*nothing was sent", error)
            assert Open.new(server).say("Hello")

        breaking.remove(store)
        with stage.never_sending("chartreuse"):
            error = str(chat.say("What is it?")["info"]["error"])
            assert re.search("it is gone.*ctxedit repair.*nothing was sent", error)
            assert Open.new(server).say("Hello")

        assert "Gave up 1 edit" in stage.ctxedit("repair", "--yes")
        chat.say("And now?")
        assert "chartreuse" in stage.model.last.text
