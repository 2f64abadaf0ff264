"""What trimming would have saved."""

import pytest

from tests.analysis import billed
from tests.analysis.billed import HOSTS, short_chat, words

STEPS, RESULT = 70, 2000


def long_loop(kind, desk, *, name="{}.py", after=10):
    log, size = kind(desk), 5000
    log.user("Read them all.")
    for number in range(STEPS):
        cached = 0 if after > 300 else size - RESULT
        log.step(
            size,
            cached=cached,
            read=(f"/{number}/{name.format(number)}", words(RESULT)),
            after=after,
        )
        size += RESULT
    return log


@pytest.mark.parametrize("kind", HOSTS)
def test_a_long_tool_loop_saves_less_than_its_tokens_are_worth(kind, desk, report, analyze):
    found = report(long_loop(kind, desk))
    trimming, points = found["trimming"], found["sessions"][0]["points"]

    left_out = sum(point["tokens"] - point["trimmed"] for point in points)
    assert trimming["tokens"] == round(0.85 * left_out)
    # At the cached price of 1 for a million, less the cache that each batch broke.
    assert 0 < trimming["cost"] < 0.95 * trimming["tokens"] / 1e6
    assert trimming["share"] == pytest.approx(trimming["cost"] / found["cost"], rel=0.01)
    assert all(point["trimmed"] >= point["system"] for point in points)
    assert f"Trimming would have saved ~{trimming['cost']:.2f}" in analyze()


def test_with_a_cache_that_always_expired_no_batch_costs_anything(desk, report):
    trimming = report(long_loop(billed.Pi, desk, after=400))["trimming"]

    assert trimming["tokens"] > 0
    assert trimming["cost"] == pytest.approx(trimming["tokens"] * 10 / 1e6, rel=1e-4)


def test_a_short_chat_and_instructions_are_left_alone(desk, report, analyze):
    found = report(short_chat(billed.Pi, desk), long_loop(billed.Pi, desk, name="AGENTS.md"))

    assert found["trimming"] == {"tokens": 0, "cost": 0, "share": 0, "sessions": 0}
    assert "would have left these sessions as they are" in analyze()


def test_a_forks_copy_saves_nothing_twice(desk, report):
    log = long_loop(billed.Pi, desk)
    alone = report(log)["trimming"]

    assert report(log.fork())["trimming"] == alone


@pytest.mark.parametrize("is_marked", [True, False])
def test_what_the_host_has_dropped_is_not_saved(is_marked, desk, report):
    log = long_loop(billed.Pi, desk)
    before = report(log)["trimming"]["tokens"]
    if is_marked:
        log.compact()
    log.step(6000, cached=5000)

    assert report(log)["trimming"]["tokens"] == before
