"""The server over real stdio, with no SDK on the client's side, in each protocol version."""

import contextlib
import itertools
import json
import os
import subprocess

import pytest
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from ctxedit.store.database import FILE_NAME
from tests.support.world import CTXEDIT

CLIENT = {"name": "x", "version": "1"}
UNSURE = {"name": "clear_conversation", "arguments": {"request": "reset"}}
NEWEST = KNOWN_PROTOCOL_VERSIONS[-1]


class Peer:
    def __init__(self, server, version):
        self.server, self.version = server, version
        self.is_modern = version in MODERN_PROTOCOL_VERSIONS
        self.abilities = {"elicitation": {}} if version >= "2025-06-18" else {}
        self.ids = itertools.count(1)
        if self.is_modern:
            self.hello = self.ask("server/discover")["result"]
        else:
            self.hello = self.ask(
                "initialize",
                protocolVersion=version,
                capabilities=self.abilities,
                clientInfo=CLIENT,
            )["result"]
            self.send(method="notifications/initialized")

    def send(self, **message):
        """As `JSON.stringify` writes it: in UTF-8, with only a lone surrogate escaped."""
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
        print(line, file=self.server.stdin, flush=True)

    def read(self):
        return json.loads(self.server.stdout.readline())

    def ask(self, method, **params):
        if self.is_modern:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": self.version,
                "io.modelcontextprotocol/clientCapabilities": self.abilities,
                "io.modelcontextprotocol/clientInfo": CLIENT,
            }
        self.last_id = next(self.ids)
        self.send(id=self.last_id, method=method, params=params)
        return self.read()

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["result"]

    def confirm(self, answer):
        """Ask for a clear that needs a yes, and give this answer if a dialog comes."""
        reply = self.ask("tools/call", **UNSURE)
        if reply.get("method") == "elicitation/create":
            assert not self.is_modern
            self.send(id=reply["id"], result=answer)
            reply = self.read()
        elif asked := reply["result"].get("inputRequests"):
            assert self.is_modern
            answers, state = dict.fromkeys(asked, answer), reply["result"]["requestState"]
            reply = self.ask("tools/call", **UNSURE, inputResponses=answers, requestState=state)
        return reply["result"]["structuredContent"]["status"]


@contextlib.contextmanager
def connected(home, version):
    with subprocess.Popen(
        [*CTXEDIT, "mcp"],
        env=os.environ | {"CTXEDIT_HOME": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="backslashreplace",
    ) as server:
        yield Peer(server, version)
        assert (server.communicate()[0], server.returncode) == ("", 0)


@pytest.fixture(scope="module", params=KNOWN_PROTOCOL_VERSIONS)
def peer(request, tmp_path_factory):
    with connected(tmp_path_factory.mktemp("home"), request.param) as peer:
        yield peer


def test_the_opening_names_the_version_and_what_is_offered(peer):
    assert peer.version in peer.hello.get("supportedVersions", [peer.hello.get("protocolVersion")])
    assert "clear_conversation" in peer.hello["instructions"]
    assert peer.hello["capabilities"].keys() >= {"tools", "prompts", "resources"}
    if peer.is_modern:
        assert "io.modelcontextprotocol/ui" in peer.hello["capabilities"]["extensions"]


def test_all_that_is_listed_can_be_fetched(peer):
    [prompt] = peer.ask("prompts/list")["result"]["prompts"]
    assert peer.ask("prompts/get", name=prompt["name"])["result"]["messages"]
    skill, view = peer.ask("resources/list")["result"]["resources"]
    for resource in (skill, view):
        [page] = peer.ask("resources/read", uri=resource["uri"])["result"]["contents"]
        assert (page["uri"], page["mimeType"]) == (resource["uri"], resource["mimeType"])


@pytest.mark.parametrize(
    ("quote", "read"), [("我的颜色 😀", "我的颜色 😀"), ("cut \ud83d", "cut \ufffd")]
)
def test_any_text_that_a_host_can_write_is_read(peer, quote, read):
    assert read in peer.call("exclude_range", start=quote)["content"][0]["text"]


def test_a_line_that_is_not_json_does_not_stop_the_server(peer):
    print('{"cut short": "\\ud83d', file=peer.server.stdin, flush=True)
    assert peer.ask("tools/list")["result"]["tools"]


def test_bad_arguments_are_a_tool_error_and_a_refusal_is_not(peer):
    assert peer.call("exclude_range")["isError"]
    assert not peer.call("clear_conversation", request="forget it, let's move on")["isError"]


def test_what_does_not_exist_has_the_versions_own_code(peer):
    missing = peer.ask("resources/read", uri="ctxedit://nothing/outline")["error"]
    assert missing["code"] == (-32602 if peer.is_modern else -32002)
    assert peer.ask("tools/call", name="nothing")["error"]["code"] == -32602
    assert peer.ask("prompts/get", name="nothing")["error"]["code"] == -32602


def test_a_resource_in_a_damaged_store_is_an_internal_error(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a store" * 100)
    with connected(tmp_path, NEWEST) as peer:
        error = peer.ask("resources/read", uri="ctxedit://abc-0123456789/outline")["error"]
    assert error["code"] == -32603
    assert "ctxedit repair" in error["message"]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"action": "accept", "content": {"confirm": True}}, "applied"),
        ({"action": "accept", "content": {"confirm": False}}, "rejected"),
        ({"action": "decline"}, "rejected"),
        ({"action": "cancel"}, "needs_confirmation"),
    ],
)
def test_the_user_is_asked_in_the_way_that_the_version_has(peer, answer, status):
    assert peer.confirm(answer) == (status if peer.abilities else "needs_confirmation")


def test_a_dialog_that_is_garbled_or_cancelled_changes_nothing(tmp_path):
    with connected(tmp_path, "2025-06-18") as peer:
        assert peer.confirm({"action": "reject"}) == "needs_confirmation"

        dialog = peer.ask("tools/call", **UNSURE)
        peer.send(method="notifications/cancelled", params={"requestId": peer.last_id})
        assert peer.read()["params"]["requestId"] == dialog["id"]
        peer.send(id=dialog["id"], result={"action": "accept"})
        assert peer.ask("ping") == {"jsonrpc": "2.0", "id": peer.last_id, "result": {}}
