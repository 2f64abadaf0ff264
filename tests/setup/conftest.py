import os
from unittest import mock

import pytest

from ctxedit.setup import daemon, state
from tests.setup.world import World, stop, stop_gateway


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """A scratch computer with no gateway up. One that a test starts is stopped after it."""
    world = World(tmp_path)
    monkeypatch.chdir(world.project)
    with mock.patch.dict(os.environ, world.env, clear=True):
        yield world
        # Each server would start the other again.
        with state.locked("gateway"):
            stop(daemon.MCP, world.mcp_port)
            stop_gateway(world.port)


@pytest.fixture
def world(cold):
    """The same, with quick stand-ins for the servers' health checks."""
    with cold.pretend_gateway(), cold.pretend_mcp():
        yield cold
