"""With only the MCP server added, each real host's own transcript is found and read."""

import pytest

from ctxedit.dialects import route
from ctxedit.dialects.reader import RequestReader
from tests.support.hosts import ClaudeCode, Codex, GeminiCli, Model, Pi
from tests.support.provider import Provider
from tests.support.world import CTXEDIT

pytestmark = pytest.mark.hosts


def reference_in(seen, words):
    """What the gateway calls the first block of a request that holds some words."""
    request = RequestReader().read(route(seen.path)[0], seen.raw)
    numbered = [message for message in request.messages if message.numbered]
    return next(
        f"m{number}.{index}" if len(message.blocks) > 1 else f"m{number}"
        for number, message in enumerate(numbered, 1)
        for index, block in enumerate(message.blocks, 1)
        if words in block.text
    )


def results(model):
    return "\n".join(turn.text for turn in model.last.turns if turn.role == "result")


@pytest.mark.parametrize("driver", [ClaudeCode, Codex, GeminiCli, Pi])
def test_search_references_and_the_guard_work_with_no_gateway(driver, tmp_path):
    with Provider() as provider:
        host = driver(tmp_path, provider.url, [*CTXEDIT, "mcp"], {"CTXEDIT_HOME": tmp_path / "own"})
        provider.model = model = Model(host)
        host.write_instructions("Always be brief.")
        host.write_file("notes.txt", "The key is under the mat.")
        session = host.session()

        # The model claims a request that the user never made.
        model.will_call("clear_conversation", {"request": "Clear everything above"})
        session.say("My colour is green. " * 20)
        assert "does not ask to clear" in results(model)

        session.say("My animal is the okapi.", attach="notes.txt")
        okapi = reference_in(model.last, "okapi")

        session.compact()
        # Claude Code's fork starts from the summary, and Gemini CLI has none.
        session = session.fork() if driver in (Codex, Pi) else session
        model.will_call("search_context", {"query": "okapi"})
        model.will_call("clear_conversation", {"request": "tidy up"})
        session.say("Clear everything above, then tell me a joke")
        assert f"{okapi} user" in results(model)
        assert "My animal is the okapi." in results(model)
        assert "Soft clear" in results(model)
    assert not provider.refused
