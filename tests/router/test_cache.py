import pytest

from ctxedit.config import Config, load
from ctxedit.core.prices import Price
from ctxedit.router.cache import Cache, CacheVerdict, Sizes, judge
from ctxedit.service.routing import cache_of

WARM = Cache(0.1, is_cold=False)
UNROUTED, ROUTED = Sizes(1000, 1000, 200), Sizes(1000, 200, 200)


@pytest.mark.parametrize(
    ("sizes", "credit", "steps", "is_missed", "can_search", "verdict"),
    [
        # Leaving out 800 saves 80 a request, and billing 200 anew costs 230.
        (UNROUTED, 0, 2, False, True, CacheVerdict.HELD),
        (UNROUTED, 0, 3, False, True, CacheVerdict.CHEAPER),
        (UNROUTED, -100, 3, False, True, CacheVerdict.HELD),
        (ROUTED, 9000, 9, False, True, CacheVerdict.HELD),
        (ROUTED, 1400, 1, True, True, CacheVerdict.NEEDED),
        (ROUTED, 1300, 1, True, True, CacheVerdict.HELD),
        (ROUTED, 240, 1, True, False, CacheVerdict.NEEDED),
        (ROUTED, 220, 1, True, False, CacheVerdict.SPENT),
    ],
)
def test_a_warm_cache_is_given_up_only_for_a_reason(
    sizes, credit, steps, is_missed, can_search, verdict
):
    assert judge(WARM, sizes, credit, steps, is_missed=is_missed, can_search=can_search) is verdict


def test_the_cache_lasts_as_long_as_the_config_or_the_request_says():
    assert [cache_of(Config(), idle).is_cold for idle in (299, 300)] == [False, True]
    hour = b'{"cache_control":{"type":"ephemeral","ttl":"1h"}}'
    assert [cache_of(Config(), idle, hour).is_cold for idle in (3599, 3600)] == [False, True]


def test_the_rates_are_the_models_unless_the_config_gives_one(tmp_path):
    price = Price(input=4, cached=0.2, output=20, cache_write=8)
    assert cache_of(Config(), 0, price=price) == Cache(0.05, is_cold=False, write=2)
    (tmp_path / "config.toml").write_text("[cache]\npercent = 10\n", encoding="utf-8")
    assert cache_of(load(tmp_path / "config.toml"), 0, price=price) == WARM
