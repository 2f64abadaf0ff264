"""A real app, wired to a real gateway process and the real MCP server.

app -> tap -> gateway -> provider
"""

import contextlib
import http.client
import json
import os
import socket
import subprocess
from dataclasses import dataclass

from tests.apps.base import App
from tests.apps.model import Model
from tests.support.hosts.tap import Tap, tapping
from tests.support.provider import Provider
from tests.support.world import CTXEDIT, GatewayProcess, configure


@dataclass
class Stage:
    app: App
    model: Model
    provider: Provider
    tap: Tap

    async def turn(self, text, answer, *calls):
        """The user speaks, and the model calls tools and answers. Returns its last request."""
        self.model.will(answer, *calls)
        await self.app.say(text, answer)
        return self.model.chats[-1]

    def conversations(self):
        """What `ctxedit list` shows, once all that the gateway has seen is in the store."""
        with contextlib.closing(http.client.HTTPConnection(self.tap.target)) as gateway:
            gateway.request("POST", "/_ctxedit/flush")
            assert gateway.getresponse().status == 204
        env = os.environ | {"CTXEDIT_HOME": str(self.app.state)}
        return json.loads(subprocess.check_output([*CTXEDIT, "list", "--json"], env=env))


@contextlib.asynccontextmanager
async def staged(kind, scratch, **options):
    state = scratch / "state"
    with contextlib.ExitStack() as stack:
        provider = stack.enter_context(Provider())
        configure(state, provider.url)
        tap = stack.enter_context(tapping(stack.enter_context(GatewayProcess(state)).url))
        env = stack.enter_context(offline())
        app = kind(scratch, f"{tap.url}/openai/v1", state, env, **options)
        provider.model = model = Model(app)
        try:
            async with app.opened():
                yield Stage(app, model, provider, tap)
        finally:
            # An app may hide a refusal by trying again in another shape. It is the first cause.
            assert [seen.refusal for seen in provider.refused] == []


@contextlib.contextmanager
def offline():
    """Variables that name a proxy which refuses all: oterm's update check has no other switch."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
