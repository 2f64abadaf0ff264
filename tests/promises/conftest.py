from functools import partial

import pytest

from ctxedit.dialects import DIALECTS
from tests.support.world import World

# Starting processes is most of a test's time, so the other dialects run within the test's own.
AS_PROCESSES = ("anthropic", "openai-chat")
# A dialect, then a model with rules of its own.
THIRD_PARTIES = ("anthropic+deepseek", "openai-responses+deepseek")


@pytest.fixture(params=[*DIALECTS, *THIRD_PARTIES])
async def world(request, tmp_path):
    dialect, _, model = request.param.partition("+")
    async with World.running(tmp_path, dialect, request.param in AS_PROCESSES) as running:
        running.chat = partial(running.chat, model=model or "strict")
        yield running
