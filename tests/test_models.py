import socket
import subprocess
import sys

import pytest

from ctxedit import models
from ctxedit.config import Config
from ctxedit.core import windows
from ctxedit.core.prices import Price, money

DEFAULTS = Config()


@pytest.mark.parametrize(
    ("model", "window"),
    [
        # The pinned Claude Code's default.
        ("claude-opus-5-6", 1_000_000),
        ("claude-opus-4-5-20251101", 200_000),
        ("claude-opus-4-5@20251101", 200_000),
        ("claude-sonnet-4-5", 200_000),
        ("claude-sonnet-4-5[1m]", 1_000_000),
        ("models/gemini-2.5-pro", 1_048_576),
        ("gemini-3.1-pro-preview-customtools", 1_048_576),
        ("gpt-4o-next", None),
        ("deepseek-r1:8b", None),
        ("", None),
    ],
)
def test_a_window_comes_from_the_list(model, window):
    assert models.window_of(model, DEFAULTS) == window


@pytest.mark.parametrize(
    ("model", "limit"),
    [("openai/gpt-5.2-codex", 272_000), ("gpt-5-mini-2025-08-07", 272_000), ("gpt-6-sol", 922_000)],
)
def test_an_input_limit_below_the_window_counts_and_leaves_its_own_room_for_output(model, limit):
    assert models.window_of(model, DEFAULTS) == limit
    assert windows.reserved(model, limit, 128_000) == 0


def test_elsewhere_the_output_comes_out_of_the_window():
    assert windows.reserved("o3", 200_000, 8_000) == 8_000
    assert windows.reserved("gpt-5", 400_000, 8_000) == 8_000


def test_the_config_wins_over_the_hosts_word_and_that_over_the_list():
    model, headers = "claude-sonnet-4-5", {"anthropic-beta": "one,context-1m-2025-08-07"}
    assert models.window_of(model, DEFAULTS, headers=headers) == 1_000_000
    assert models.window_of(model, DEFAULTS, stated=8192) == 8192
    assert models.window_of(model, Config(windows={"claude": 5}), headers=headers, stated=9) == 5


def test_a_list_price_is_in_dollars_and_a_configured_one_is_not():
    listed = models.price_of("claude-opus-4-5", DEFAULTS, "anthropic")
    assert (listed.input, listed.cached, listed.output, listed.cache_write) == (5, 0.5, 25, 6.25)
    own = Price(35, 3.5, 175, 44)
    assert models.price_of("claude-opus-4-5", Config(prices={"claude": own})) is own
    assert (money(1234.5, listed.currency), money(-0.004, own.currency)) == ("$1,234.50", "-0.0040")


def test_a_list_price_follows_the_prompts_size_and_the_caches_life():
    assert models.price_of("claude-sonnet-4-5", DEFAULTS, prompt=1000).input == 3
    assert models.price_of("claude-sonnet-4-5", DEFAULTS, prompt=300_000).input == 6
    assert models.price_of("claude-opus-4-5", DEFAULTS, hour_cache=True).cache_write == 10
    assert models.price_of("gpt-4o", DEFAULTS, hour_cache=True).cache_write == 2.5


def test_the_upstream_says_whose_list_applies():
    assert models.price_of("anthropic/claude-opus-4.5", DEFAULTS, "openrouter").input == 5
    assert models.price_of("deepseek-r1", DEFAULTS, "deepseek")
    assert models.price_of("deepseek-r1", DEFAULTS, "ollama") is None
    assert models.window_of("deepseek-r1", DEFAULTS, "lmstudio") is None


def test_a_look_up_opens_no_socket(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    assert models.price_of("o3-mini", DEFAULTS, "openai").output == 4.4
    assert models.price_of("no-such-model", DEFAULTS, "openai") is None


def test_the_servers_start_without_the_list():
    program = (
        "import sys, ctxedit.cli.mcp, ctxedit.mcp.server, ctxedit.gateway.server, ctxedit.models;"
        "sys.exit('genai_prices' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
