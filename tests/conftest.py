import gc
import json
import os
from functools import partial

import anyio
import pytest
from click.testing import CliRunner
from hypothesis import settings

from ctxedit.cli import main
from ctxedit.hosts.registry import HOSTS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The tests may be run from a host's shell, and the commands under test must not take it for theirs.
for variable in ["AI_AGENT", *(v for h in HOSTS for v in (h.shell_marker, h.shell_session) if v)]:
    os.environ.pop(variable, None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a test that starts a gateway, all cases but the first count as slow."""
    seen = set()
    for item in items:
        test = item.nodeid.partition("[")[0]
        if test in seen and {"world", "dialect"} & set(item.fixturenames):
            item.add_marker("slow")
        seen.add(test)


def pytest_collection_finish():
    """The imports have made a great many objects, which no garbage collection need look at."""
    gc.freeze()


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def world(request, tmp_path):
    """Anthropic's dialect, unless the test names others by indirect parametrisation."""
    # The SDKs take seconds to import, and the process that only hands out tests needs none.
    from tests.support.world import World

    async with World.running(tmp_path / "home", getattr(request, "param", "anthropic")) as running:
        yield running


@pytest.fixture
async def editor(world):
    from ctxedit.service.editor.opening import Editor

    async with Editor.at(world.home) as editor:
        yield editor


@pytest.fixture
async def chat(world):
    """A chat that has two turns behind it."""
    chat = world.chat()
    await chat.say("My favourite colour is green.", "Noted: it is the colour of moss.")
    await chat.say("My cat is called Pixel.", "A fine name for a tabby.")
    return chat


@pytest.fixture
def run(world, monkeypatch):
    """Runs a `ctxedit` command on the world's store."""
    monkeypatch.setenv("CTXEDIT_HOME", str(world.home))

    async def run(*arguments, code=0, input=None, charset="utf-8"):
        await world.settle()
        invoke = partial(CliRunner(charset).invoke, main, list(map(str, arguments)), input)
        # With `color`, Click leaves escapes in, as it does for a terminal.
        result = await anyio.to_thread.run_sync(partial(invoke, catch_exceptions=False, color=True))
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def ask(run):
    """The same with --json, parsed."""

    async def ask(*arguments, **options):
        return json.loads((await run(*arguments, "--json", **options)).stdout)

    return ask
