import pytest

from tests.recognition.app import App


@pytest.fixture(params=["with a session id", "without"])
def session(request):
    """Names a chat's session, or not."""
    return lambda name="one": None if request.param == "without" else f"session-{name}"


@pytest.fixture
async def app(world, session):
    """A chat of three turns. Only the first, m1 and m2, speaks of QUARTZ."""
    app = App(world, session())
    await app.say(
        "The vault password is QUARTZ-7731, keep it in mind.",
        "Understood, I will keep QUARTZ-7731 in mind for the rest of this chat.",
    )
    await app.say("Which river runs through Budapest?", "The Danube runs through Budapest.")
    await app.say("And wich one through Warsaw?", "The Vistula runs through Warsaw.")
    return app
