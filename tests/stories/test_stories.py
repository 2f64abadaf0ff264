"""A slice of the long run, and proof that a story fails when a promise is broken."""

import json

import pytest

from tests.stories import runner
from tests.stories.product import Product
from tests.stories.story import Options
from tests.support.provider import Seen, refusal

# The first stories, and later ones that each reach a rule which those do not.
LATER = """887 1261 1274 1343 1426 1463 1526 1717 2305 2319 2399 2639 2721 2737 3098 3172 3181 3760
3967 4644 4773 4861 4934"""
SLICE = [*range(160), *map(int, LATER.split())]


async def test_no_story_breaks_a_promise():
    run = await runner.play(SLICE, Options())
    shortest = sorted(run.failures, key=lambda failure: len(failure.actions))[:3]
    if run.failures or run.gaps():
        told = [*map(run.report, shortest), run.summary(), *run.gaps()]
        pytest.fail("\n".join(told), pytrace=False)


def unedited(sent, projected):
    return sent


def reformatted(sent, projected):
    return projected + b" "


def with_only_the_last_message(sent, projected):
    return projected if sent == projected else _with_messages(projected, lambda found: found[-1:])


def with_a_message_twice(sent, projected):
    return projected if sent == projected else _with_messages(projected, lambda m: m + m[-1:])


def _with_messages(raw, change):
    body = json.loads(raw)
    [key] = body.keys() & {"messages", "input", "contents"}
    return json.dumps(body | {key: change(body[key])}).encode()


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (unedited, "removed text was sent"),
        (reformatted, "a chat with no edits was changed"),
        (with_only_the_last_message, "kept text is missing"),
        (with_a_message_twice, "the request is invalid"),
    ],
)
async def test_a_faulty_gateway_is_found_out(monkeypatch, fault, kind):
    post = Product.post

    async def faulty(self, path, raw, session, model):
        status, received, seen = await post(self, path, raw, session, model)
        other = Seen(seen.dialect, seen.method, seen.path, seen.headers, fault(raw, seen.raw))
        other.body, other.sent = json.loads(other.raw), seen.sent
        other.refusal = refusal(other.dialect, other.body, "strict")
        return status, received, other

    monkeypatch.setattr(Product, "post", faulty)
    run = await runner.play(range(3), Options(("turn", "editor_replace")))
    assert [failure.kind for failure in run.failures] == [kind] * 3


async def test_a_seed_tells_the_same_story_again():
    options = Options(("turn", "calls", "regenerate", "switch", "fork", "side_request"))
    first, _ = await runner.play_alone(1, options)
    again, _ = await runner.play_alone(1, options)
    assert first.script == again.script
    assert len(first.script) > 2 * first.length


async def test_a_run_in_which_an_action_never_ran_proves_too_little():
    run = await runner.play(range(1), Options(("turn", "editor_undo")))
    assert run.gaps() == ["editor_undo never ran", "editor_undo was never applied"]
