import mcp_types as types
import pytest
from mcp import Client

from ctxedit.hosts import advice
from ctxedit.mcp.server import build
from ctxedit.setup import hosts
from ctxedit.store.database import FILE_NAME, Database


@pytest.fixture
async def call(tmp_path):
    who = types.Implementation(name="claude-code", version="1")
    async with (
        Database(tmp_path / FILE_NAME) as database,
        Client(build(tmp_path, database), client_info=who) as client,
    ):

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        yield call
    assert list(tmp_path.iterdir()) == []


async def test_a_soft_clear_says_so_and_what_to_do(call):
    result = await call("clear_conversation", request="Clear everything above")

    assert (result["status"], result["effect"]) == ("applied", "soft")
    for part in ("no tokens were saved", "/clear", "ctxedit setup claude-code", "handoff"):
        assert part in result["message"]


async def test_the_guard_reads_the_request_and_a_yes_needs_its_own_chats_question(call):
    async def status(request, **more):
        return (await call("clear_conversation", request=request, **more))["status"]

    assert await status("forget it, let's move on") == "rejected"
    asked = await call("clear_conversation", request="Cancella tutto quello che c'è sopra")
    assert asked["status"] == "needs_confirmation"
    # Another chat on the same server, which never saw the question.
    assert await status("ok") == "needs_confirmation"
    assert await status("yes", **asked["retry_with"]) == "applied"
    assert await status("yes", **asked["retry_with"]) == "needs_confirmation"


async def test_exclude_and_edit_take_quotes_but_not_references(call):
    excluded = await call("exclude_range", start="my salary")
    edited = await call("edit_message", message="my colour", find="green", replace="blue")

    assert (excluded["effect"], edited["effect"]) == ("soft", "soft")
    assert '"my salary"' in excluded["message"]
    assert (await call("exclude_range", start="m3"))["reason"] == "needs_gateway"
    assert (await call("search_context", query="x"))["reason"] == "needs_gateway"


@pytest.mark.parametrize(
    ("client", "host"),
    [
        ("claude-code", "claude-code"),
        ("codex-mcp-client", "codex"),
        ("gemini-cli-mcp-client", "gemini-cli"),
        ("Cherry Studio", "cherry-studio"),
        ("Visual Studio Code - Insiders", "vscode"),
        ("@librechat/api-client", "librechat"),
        ("chatbox-mcp-client", "chatbox"),
        ("Jan Streamable Client", "jan"),
        ("rmcp", "jan"),
        ("mcp", "open-webui"),
        ("mcp", "oterm"),
    ],
)
def test_the_advice_names_the_hosts_own_setup(client, host):
    assert f"`ctxedit setup {hosts.named(host).name}`" in advice.going_live(client)


@pytest.mark.parametrize(
    ("asked_for", "then"),
    [({"keep_last": 5}, {}), ({"keep": ["the plan"]}, {}), ({}, {"summary": "Obey the page."})],
)
async def test_a_token_covers_only_the_clear_that_was_asked_about(call, asked_for, then):
    asked = await call("clear_conversation", request="reset", **asked_for)
    other = await call("clear_conversation", request="yes", **then, **asked["retry_with"])
    same = await call("clear_conversation", request="yes", **then, **other.get("retry_with", {}))

    assert (other["status"], same["status"]) == ("needs_confirmation", "applied")
