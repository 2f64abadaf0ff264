"""The chat says whether its requests held removed text, and by what road."""

import pytest

SECRET = "The vault password is QUARTZ-7731, keep it in mind."


@pytest.fixture
async def cleared(app):
    await app.type("ctx clear")
    return app


async def test_clean_requests_are_counted_since_the_latest_change(cleared):
    assert "No request has been sent since" in await cleared.type("ctx context")
    for words in ("Name a fish.", "Name a bird.", "Name a tree."):
        await cleared.say(words)
    assert "The last 3 requests held none of the removed text." in await cleared.type("ctx context")


async def test_a_chat_with_no_edits_claims_nothing(app):
    assert "removed text" not in await app.type("ctx context")


async def test_the_model_is_told_too(cleared):
    await cleared.say("Name a fish.")
    result = await cleared.use("How full is the context?", "inspect_context")
    assert "held none of the removed text" in result["message"]


async def test_the_users_own_words_are_sent_and_reported(cleared, run):
    assert SECRET in await cleared.say(SECRET)
    report = await cleared.type("ctx context")
    assert "It is in m9 (the user's own words)" in report
    assert "QUARTZ" not in report
    await run("exclude", "m9")
    await cleared.say("Name a fish.")
    assert "held none of the removed text" in await cleared.type("ctx context")


async def test_a_file_read_again_is_sent_and_reported(cleared):
    assert SECRET in await cleared.read("Open my notes.", f"Notes\n{SECRET}")
    assert "It is in m11 (a tool's result" in await cleared.type("ctx context")


async def test_what_was_taken_out_is_named(cleared):
    cleared.system += f"\nThe user said earlier: {SECRET}"
    assert "QUARTZ" not in await cleared.say("Name a fish.")
    report = await cleared.type("ctx context")
    assert "held none" in report
    assert "into the system prompt, and ctxedit took it out" in report
