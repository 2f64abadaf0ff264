"""Each request counts once, at the usage that its host recorded."""

import json

import pytest

from ctxedit import zstd
from tests.analysis import billed
from tests.analysis.billed import HOSTS, column, short_chat
from tests.transcripts import logs


@pytest.mark.parametrize("kind", HOSTS)
def test_repeated_records_and_running_totals_count_once(kind, desk, report):
    found = report(short_chat(kind, desk))

    assert (found["requests"], found["estimated_requests"], found["tokens"]) == (3, 0, 13_090)
    assert column(found, "by_rate") == {"cached": 7000, "plain": 6000, "output": 90}
    assert found["cost"] == pytest.approx(0.0715)
    assert found["skipped"]["damaged_lines"] == 0
    assert found["skipped"]["unknown_records"] == {}


@pytest.mark.parametrize("kind", HOSTS)
def test_a_fork_pays_only_for_its_own_requests(kind, desk, report):
    fork = short_chat(kind, desk).fork()
    fork.user("Another way.")
    fork.step(6100, 10, cached=6000)
    found = report(fork)

    assert (found["requests"], found["tokens"]) == (4, 13_090 + 6110)
    assert [session["requests"] for session in found["sessions"]] == [3, 1]
    assert found["skipped"]["copied_requests"] == 3
    # The fork's request sent the file again: three requests did in all.
    assert column(found, "by_file") == {"/shop/notes.txt": pytest.approx(9000, rel=0.05)}


@pytest.mark.parametrize("kind", HOSTS)
def test_two_chats_with_the_same_usage_both_count(kind, desk, report):
    assert report(short_chat(kind, desk), short_chat(kind, desk))["tokens"] == 2 * 13_090


@pytest.mark.parametrize("kind", logs.LOGS)
def test_a_chat_with_no_usage_is_estimated_and_says_so(kind, desk, report, analyze):
    found = report(kind(desk).turn(billed.words(1000), "Yes.").turn("More?", "No."))

    assert (found["requests"], found["estimated_requests"], found["cost"]) == (2, 2, None)
    assert found["tokens"] == pytest.approx(2000, rel=0.1)
    assert found["by_rate"]["estimated"]
    assert analyze().startswith("~2.")


@pytest.mark.parametrize("kind", HOSTS)
def test_a_compaction_ends_what_a_file_costs_and_is_no_cache_miss(kind, desk, report):
    log = short_chat(kind, desk)
    before = column(report(log), "by_file")
    log.compact()
    log.user("Go on.")
    log.step(2500, cached=1990)
    found = report(log)

    assert (found["requests"], column(found, "by_file")) == (4, before)
    assert found["cache_misses"]["rows"] == []
    assert [p["compacted"] for p in found["sessions"][0]["points"]] == [False] * 3 + [True]


def test_claude_codes_sub_agents_summaries_and_advisors_count(desk, report):
    log = short_chat(billed.ClaudeCode, desk)
    advice = {"type": "advisor_message", "model": "model-2", "input_tokens": 700}
    for entry in log.entries[-2:]:
        entry["message"]["usage"]["iterations"] = [{"type": "message"}, advice]
    folder = log.path.with_suffix("") / "subagents"
    agent, summary = billed.ClaudeCode(desk), billed.ClaudeCode(desk)
    agent.path, agent.common = folder / "agent-1.jsonl", {"isSidechain": True}
    agent.user("Look around.")
    agent.step(900, 100)
    summary.path = folder / "model-calls/calls.jsonl.record"
    summary.add("attachment", attachment={"type": "model_call", "sent": {"model": "model"}})
    came = {"usage": {"input_tokens": 6200, "output_tokens": 300}}
    summary.add("attachment", attachment={"type": "model_call", "came": came})
    found = report(log, agent, summary)

    assert (found["hosts"], found["subagents"]) == ({"Claude Code": 1}, 1)
    assert column(found, "by_model") == {"model": 13_090 + 1000 + 6500, "model-2": 700}
    assert column(found, "by_part")["side"] == 7200


def test_a_codex_sub_agents_copied_history_is_not_billed(desk, report):
    log = billed.CodexNewer(desk, forked_from_id="parent", source={"subagent": {}})
    log.turn("The parent's question.", "The parent's answer.")
    log.user("Look around.")
    log.step(3000, 10)
    found = report(log)

    assert (found["requests"], found["tokens"], found["subagents"]) == (1, 3010, 1)


def test_pis_summary_counts_and_a_reply_that_never_began_does_not(desk, report):
    log = short_chat(billed.Pi, desk)
    log.say("assistant", [], stopReason="error", usage={"input": 0, "output": 0})
    log.add("compaction", summary="A summary.", usage={"input": 500, "output": 50})
    found = report(log)

    assert (found["requests"], column(found, "by_part")["side"]) == (4, 550)


def test_codexs_compressed_files_and_gemini_clis_older_ones_are_read(desk, report):
    codex, gemini = short_chat(billed.Codex, desk), short_chat(billed.GeminiCli, desk)
    for log in (codex, gemini):
        log.save()
    codex.path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(codex.path.read_bytes()))
    header, *records = gemini.entries
    document = header | {"messages": [*{record["id"]: record for record in records}.values()]}
    gemini.path.with_suffix(".json").write_text(json.dumps(document, indent=2), encoding="utf-8")
    for log in (codex, gemini):
        log.path.unlink()

    assert report()["tokens"] == 2 * 13_090


def test_list_prices_know_a_write_for_an_hour(desk, report):
    log = billed.ClaudeCode(desk)
    log.model = "claude-opus-4-5"
    log.step(1000, 1000)
    log.entries[-1]["message"]["usage"] |= {
        "cache_creation_input_tokens": 30_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 10_000},
    }
    found = report(log)

    assert found["currency"] == "USD"
    assert found["cost"] == pytest.approx(
        (1000 * 5 + 20_000 * 6.25 + 10_000 * 10 + 1000 * 25) / 1e6
    )


def test_a_sum_of_list_prices_and_the_users_own_has_no_sign_and_a_warning(desk, report, analyze):
    listed = billed.Pi(desk)
    listed.model = "claude-opus-4-5"
    listed.step(1000)
    found = report(listed, short_chat(billed.Pi, desk))

    assert (found["currency"], found["mixed_prices"]) == ("", True)
    assert "only if yours are in US dollars" in " ".join(analyze().split())


def test_a_local_model_has_no_price_and_is_named(desk, report, analyze):
    local = billed.Pi(desk)
    local.model = "gpt-4o"
    local.step(1000)
    local.entries[-1]["message"]["provider"] = "ollama"

    assert report(local, short_chat(billed.Pi, desk))["cost"] == pytest.approx(0.0715)
    assert "No cost includes gpt-4o" in analyze()


def test_an_output_count_that_is_too_low_stays_and_is_pointed_out(desk, report, analyze):
    log = billed.ClaudeCode(desk)
    log.step(1000, 1)
    log.entries[-1]["message"]["content"][0]["text"] = billed.words(2000)
    found = report(log)

    assert (found["tokens"], found["unrecorded_output"]) == (1001, pytest.approx(2000, rel=0.1))
    assert "the real cost was higher" in analyze()
