import pytest

from tests.hosts.stage import staged
from tests.router.agent import TRIM, body, source
from tests.support.hosts import ClaudeCode
from tests.support.provider import Reply
from tests.support.world import configure

pytestmark = pytest.mark.hosts
PARTS = [f"part{number}" for number in range(36)]


def read_all_in_one_turn(stage):
    """The provider counts what it receives, and Claude Code compacts by that count."""
    stage.host.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "200000"
    # It waits for the MCP server here. Stand-ins name its tool only once that is on offer.
    stage.model.will_call("inspect_context", {})
    for name in PARTS:
        (stage.host.project / f"{name}.py").write_text(source(name), encoding="utf-8")
        stage.model.will(Reply(calls=[stage.host.read(f"{name}.py")]))
    chat = stage.host.session()
    chat.say("Read every part.")
    return chat, sum("CRITICAL: Resp" in seen.text for seen in stage.provider.requests)


def test_claude_code_compacts_on_a_long_loop(tmp_path):
    with staged(ClaudeCode, tmp_path) as stage:
        _, compactions = read_all_in_one_turn(stage)
        assert compactions


def test_with_trimming_it_finishes_without_and_can_read_a_trimmed_file_again(tmp_path):
    with staged(ClaudeCode, tmp_path) as stage:
        configure(tmp_path / "state", stage.provider.url, TRIM)
        chat, compactions = read_all_in_one_turn(stage)
        assert compactions == 0
        both = stage.tap.exchanges[-1].body, stage.model.last.raw
        assert [each.count(b'"cache_control"') for each in both] == [3, 4]
        assert body("part0") not in stage.model.last.text
        assert body(PARTS[-1]) in stage.model.last.text

        stand_in = next(turn.text for turn in stage.model.last.turns if "part0_total" in turn.text)
        ref = stand_in.partition('search_context(read="')[2].partition('"')[0]
        assert ref
        assert body("part0") in stage.use(chat, "Look at the first.", "search_context", read=ref)
