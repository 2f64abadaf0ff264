"""For more: `WALK_SEEDS=1-20 WALK_STEPS=40 pytest -m browser tests/web/test_walk.py`."""

import os

import pytest

from tests.web.walk import Walk

pytestmark = pytest.mark.browser

_FIRST, _, _LAST = os.environ.get("WALK_SEEDS", "1").partition("-")


@pytest.mark.parametrize("seed", range(int(_FIRST), int(_LAST or _FIRST) + 1))
async def test_what_the_page_calls_sent_is_what_the_provider_gets(world, editor, visit, seed):
    await Walk(seed, world, editor).run(visit, int(os.environ.get("WALK_STEPS", "18")))
