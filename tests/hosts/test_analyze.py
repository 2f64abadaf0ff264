"""`ctxedit analyze` on the files that each real host writes, against what the provider counted."""

import json
import re
import subprocess

import pytest

from tests.support.hosts import ClaudeCode, Codex, CodexDirect, GeminiCli, Model, Pi
from tests.support.provider import Provider, Reply
from tests.support.world import CTXEDIT

pytestmark = pytest.mark.hosts

_PROMPT_TOKENS = re.compile(rb'"(?:input_tokens|prompt_tokens|promptTokenCount)": ?(\d+)')


@pytest.mark.parametrize("driver", [ClaudeCode, Codex, CodexDirect, GeminiCli, Pi])
def test_each_request_counts_once_through_resumes_forks_and_a_compaction(driver, tmp_path):
    with Provider() as provider:
        host = driver(tmp_path, provider.url)
        provider.model = model = Model(host)
        host.write_file("notes.txt", "The key is under the mat.\n" * 200)
        session = host.session()
        model.will(Reply("Reading.", calls=[host.read("notes.txt")]))
        session.say("Read the notes. " * 20)
        if call := host.delegate("Look around"):
            model.will_delegate(call)
        session.say("Go on.")
        if host.can_fork:
            session.fork().say("In a fork.")
        session.compact()
        session.say("And now?")

    env = {"HOME": str(host.home), "CTXEDIT_HOME": str(tmp_path / "state")}
    report = json.loads(subprocess.check_output([*CTXEDIT, "analyze", "--json"], env=env))
    # Gemini CLI records none of its side requests.
    recorded = model.chats if driver is GeminiCli else provider.requests
    counted = sum(int(n) for seen in recorded for n in _PROMPT_TOKENS.findall(seen.sent)[-1:])
    assert sum(r["tokens"] for r in report["by_rate"]["rows"] if r["name"] != "output") == counted
    assert [row["name"] for row in report["by_file"]["rows"]] == [str(host.project / "notes.txt")]
    assert report["subagents"] == bool(call)
    skipped = report["skipped"]
    assert (skipped["damaged_lines"], skipped["unknown_records"]) == (0, {})
    assert report["estimated_requests"] == 0
