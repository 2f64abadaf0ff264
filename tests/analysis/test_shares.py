"""Where the tokens went: by tool, by file and by cache miss."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ctxedit.analysis import calls
from ctxedit.core.messages import Block, Kind
from tests.analysis import billed
from tests.analysis.billed import HOSTS, column, short_chat, words


@pytest.mark.parametrize("kind", HOSTS)
def test_a_result_is_billed_with_each_request_that_sends_it(kind, desk, report):
    found = report(short_chat(kind, desk))

    assert column(found, "by_tool", "count") == {kind.tool: 1}
    assert column(found, "by_file") == {"/shop/notes.txt": pytest.approx(6000, rel=0.02)}
    # Once at the plain price, once at the cached one, and the call as output.
    assert column(found, "by_file", "cost") == {"/shop/notes.txt": pytest.approx(0.034, rel=0.03)}
    assert column(found, "by_part")["system"] == pytest.approx(6000, rel=0.02)


def test_growth_that_the_transcript_does_not_explain_is_not_put_on_a_tool(desk, report):
    log = billed.ClaudeCode(desk)
    log.step(2000, read=("a.txt", "Short."))
    log.step(22_000, cached=2000)
    parts = column(report(log), "by_part")

    assert parts["tools"] < 100
    assert parts["host"] > 19_800


@pytest.mark.parametrize("kind", HOSTS)
def test_what_was_rewound_was_paid_for_but_is_not_sent_again(kind, desk, report):
    log = short_chat(kind, desk)
    leaf, start = log.leaf, len(log.entries)
    log.user("Read the other.")
    log.step(6050, cached=6000, read=("/shop/other.txt", words(4000)))
    log.step(10_100, cached=6050)
    log.leaf = leaf
    if kind is billed.GeminiCli:
        log.entries.append({"$rewindTo": log.entries[start]["id"]})
    elif issubclass(kind, billed.Codex):
        log.rewind()
    log.user("No, stop.")
    log.step(6050, cached=6000)
    found = report(log)

    assert found["requests"] == 6
    assert column(found, "by_file")["/shop/other.txt"] == pytest.approx(4000, rel=0.02)


def test_each_cache_miss_has_its_cause_and_what_it_cost_beyond_a_hit(desk, report):
    log = billed.ClaudeCode(desk)
    log.step(10_000, cached=100, read=("a.txt", words(10_000)))
    log.step(20_000, cached=9500)
    log.step(20_030, after=301)
    log.step(20_060, cached=15_030, after=299)
    log.model = "model-2"
    log.step(20_090)
    log.step(14_000, cached=10_000)
    log.user("Go on.")
    log.step(14_050)
    found = report(log)

    missed = {"pause": 20_000, "unknown": 5000, "model": 20_060, "rewritten": 3980}
    missed["prompt"] = 14_000
    assert column(found, "cache_misses") == pytest.approx(missed, abs=10)
    assert column(found, "cache_misses", "cost")["pause"] == pytest.approx(20_000 * (10 - 1) / 1e6)


def test_a_pause_within_the_hour_is_no_cause_for_a_cache_that_lasts_an_hour(desk, report):
    log = billed.ClaudeCode(desk)
    log.step(1)
    log.entries[-1]["message"]["usage"] |= {
        "cache_creation_input_tokens": 9000,
        "cache_creation": {"ephemeral_1h_input_tokens": 9000},
    }
    log.step(9030, after=3000)
    log.step(9060, after=4000)

    assert column(report(log), "cache_misses", "count") == {"unknown": 1, "pause": 1}


STEP = st.tuples(st.integers(1, 50_000), st.floats(0, 1), st.integers(0, 3000), st.integers(0, 9))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEP, min_size=1, max_size=12))
def test_the_shares_add_up_to_the_record_whatever_it_says(desk, report, steps):
    log = billed.Pi(desk)
    for prompt, hit, size, event in steps:
        log.user("Next.")
        log.step(prompt, 5 + size // 10, cached=int(prompt * hit), read=(f"{event}", words(size)))
        if event == 0:
            log.compact()
        elif event == 1:
            log.leaf = log.entries[len(log.entries) // 2]["id"]
    found = report(log)
    log.path.unlink()

    for table in ("by_part", "by_rate", "by_model"):
        assert sum(column(found, table).values()) == pytest.approx(found["tokens"], abs=5)
        assert sum(column(found, table, "cost").values()) == pytest.approx(found["cost"], abs=1e-4)


def test_a_long_sessions_chart_is_short_and_keeps_its_peak_and_its_miss(desk, report):
    log = billed.Pi(desk)
    for number in range(1500):
        log.step(9000 + 500 * (number == 701), cached=0 if number == 1001 else 9000)
    [session] = report(log)["sessions"]

    assert (session["requests"], session["peak"], len(session["points"])) == (1500, 9500, 375)
    assert [n for n, point in enumerate(session["points"]) if point["missed_cache"]] == [250]


PATCH = "*** Begin Patch\n*** Update File: src/a.py\n@@\n-1\n+2\n*** End Patch"


@pytest.mark.parametrize(
    ("name", "arguments", "cwd", "expected"),
    [
        ("Edit", {"file_path": "/p/a.py", "old_string": "x"}, "/p", ("Edit", "/p/a.py")),
        ("read", {"path": "./src/../a.py"}, "/p", ("read", "/p/a.py")),
        ("read", {"path": "src/a.py"}, "C:\\p", ("read", "C:\\p\\src\\a.py")),
        ("Grep", {"path": "/p/src", "pattern": "x"}, "/p", ("Grep", "")),
        ("shell", {"command": ["sh", "-c", "sed -n '1,9p' a.py"]}, "/p", ("shell", "/p/a.py")),
        ("apply_patch", PATCH, "/p", ("apply_patch", "/p/src/a.py")),
        ("exec", f"tools.apply_patch({json.dumps(PATCH)})", "/p", ("apply_patch", "/p/src/a.py")),
        ("exec", 'await tools.exec_command({cmd: "cat a.py"})', "/p", ("exec_command", "/p/a.py")),
        ("exec", "tools.one({}); tools.two({})", "/p", ("exec", "")),
        ("shell", {"command": []}, "/p", ("shell", "")),
    ],
)
def test_a_calls_tool_and_file(name, arguments, cwd, expected):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    assert calls.subject(Block(Kind.CALL, text, name=name), cwd) == expected
