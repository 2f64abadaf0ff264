import json

import pytest
from msgspec import structs

from ctxedit.compare import client
from ctxedit.compare.client import Halted, RunFailed
from ctxedit.errors import CtxeditError
from ctxedit.service.editor import snapshots
from ctxedit.upstreams import Upstreams
from tests.support.provider import Raw, Reply

pytestmark = pytest.mark.parametrize("world", ["openai-chat"], indirect=True)


def error(status, headers=(), **fields):
    return Raw(status, headers, [json.dumps({"error": {"message": "No."} | fields})])


@pytest.fixture
async def arm(chat, editor):
    await chat.world.settle()
    return snapshots.freeze(editor, await editor.open(""), "", "Well?")


@pytest.fixture
def waits(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(client, "sleep", sleep)
    return waits


async def ask(world, arm):
    upstreams = Upstreams()
    try:
        route = client.route(arm, {arm.upstream: world.provider.url}, "")
        return (await client.ask(upstreams, route, arm, 60)).text
    finally:
        await upstreams.close()


async def test_what_the_sdks_try_again_is_tried_again(world, arm, waits):
    for failure, wait in [
        *((error(status), 2) for status in (408, 409, 429, 500, 502, 503, 504, 529)),
        (error(400, {"x-should-retry": "true"}), 2),
        (error(429, {"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (error(429, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (error(429, details=[{"retryDelay": "34s"}]), 34),
    ]:
        world.provider.will(failure, Reply("Fine."))
        assert (await ask(world, arm), waits.pop()) == ("Fine.", wait)


async def test_a_connection_that_is_lost_before_the_answer_is_tried_again(
    world, arm, waits, monkeypatch
):
    async def lost(*_):
        monkeypatch.setattr(Upstreams, "send", send)
        raise client.aiohttp.ServerDisconnectedError

    send = Upstreams.send
    monkeypatch.setattr(Upstreams, "send", lost)
    world.provider.will(Reply("Fine."))
    assert (await ask(world, arm), waits) == ("Fine.", [2])


async def test_a_server_error_that_lasts_fails_only_its_run(world, arm, waits):
    world.provider.will(*[error(500)] * 4)
    with pytest.raises(RunFailed, match="HTTP 500"):
        await ask(world, arm)
    assert waits == [2, 8, 30]


async def test_what_waiting_cannot_mend_ends_at_once(world, arm, waits):
    for failure, kind, cause in [
        (error(429, type="insufficient_quota"), Halted, "credit"),
        (error(402), Halted, "credit"),
        (error(400, message="Your credit balance is too low."), Halted, "out of credit"),
        (error(400, details=[{"reason": "API_KEY_INVALID"}]), Halted, "refused the key"),
        (error(429, {"Retry-After": "3600"}), Halted, "in 3,600 seconds"),
        (error(429, {"x-should-retry": "false"}), Halted, "rate-limiting"),
        (error(500, {"x-should-retry": "false"}), RunFailed, "HTTP 500"),
        (Raw(400, {}, ['[{"error": {"message": "Listed."}}]']), RunFailed, "HTTP 400: Listed"),
    ]:
        world.provider.will(failure)
        with pytest.raises(kind, match=cause):
            await ask(world, arm)
    assert waits == []


async def test_an_azure_deployment_gets_its_version_and_its_own_header(world, arm, monkeypatch):
    arm = structs.replace(arm, path="/openai/deployments/d/chat/completions")
    monkeypatch.setenv("TEST_API_KEY", "mine")
    monkeypatch.delenv("OPENAI_API_VERSION", raising=False)
    with pytest.raises(CtxeditError, match="Set OPENAI_API_VERSION"):
        await ask(world, arm)

    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    await ask(world, arm)
    assert world.sent.path.endswith("/completions?api-version=2024-10-21")
    assert (world.sent.headers["api-key"], world.sent.headers.get("Authorization")) == (
        "mine",
        None,
    )
