"""`gateway_may_clear`: the gateway acts on a plain request, for an app that has no MCP."""

import pytest

from tests.recognition.app import CLEAR


@pytest.fixture
def allowed(world):
    world.configure("[guard]\ngateway_may_clear = true\n")


async def test_it_is_off_by_default(app):
    await app.say(CLEAR)
    assert app.is_untouched


@pytest.mark.usefixtures("allowed")
async def test_the_very_request_that_asks_goes_without_the_history(world, app):
    sent = await app.say(CLEAR)
    assert "QUARTZ" not in sent
    assert "tell me a joke" in sent
    assert "QUARTZ" not in await app.regenerate()
    await world.restart_gateway()
    assert "QUARTZ" not in await app.say("Another one.")
    await app.type("ctx undo")
    assert "QUARTZ" in await app.say("Go on.")


@pytest.mark.usefixtures("allowed")
@pytest.mark.parametrize(
    "words", ["Forget it", "Wis alles hierboven", "How do I clear everything above?"]
)
async def test_what_the_guard_does_not_allow_outright_changes_nothing(app, words):
    await app.say(words)
    assert app.is_untouched


@pytest.mark.usefixtures("allowed")
async def test_a_model_that_has_the_tool_is_left_to_call_it(app):
    app.offer_ctxedit(str)
    await app.say(CLEAR)
    assert app.is_untouched
