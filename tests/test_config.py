import pytest

from ctxedit import config
from ctxedit.errors import CtxeditError

SAMPLE = (
    '# mine\n[upstreams]\nwork = "https://llm.example.com/"\n[guard]\nassistant_may_clear = false\n'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding, newline):
    path = tmp_path / "config.toml"
    path.write_text(SAMPLE, encoding=encoding, newline=newline)
    loaded = config.load(path)

    assert loaded.upstreams == config.BUILT_IN_UPSTREAMS | {"work": "https://llm.example.com"}
    assert loaded.assistant_may_clear is False


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[gaurd]", "did you mean guard"),
        ('[guard]\nassistant_may_clear = "false"', "assistant_may_clear = false"),
        ("[gateway]\nport = 70000", "between 1 and 65535"),
        ("[mcp]\nport = 0", r"port in \[mcp\]"),
        ('[gateway]\nlisten = ["0.0.0.0"]', "private IPv4 addresses"),
        ('[gateway]\nlisten = ["8.8.8.8"]', "private IPv4 addresses"),
        ('[gateway]\nlisten = "172.17.0.1"', r'listen = \["172'),
        ('[gateway]\nallow_hosts = ["*"]', "whole names"),
        ('[gateway]\nallow_hosts = [""]', "whole names"),
        ('[upstreams]\nwork = "llm.example.com"', "must be a URL"),
        ('[upstreams]\nwork = "https://me:secret@llm.example.com"', "no query or password"),
        ('[upstreams]\nwork = "https://:secret@llm.example.com"', "no query or password"),
        ('[upstreams]\nwork = "https://llm. example.com"', "must be a URL"),
        ("[gateway]\nport =\u00a08500", "line 2.*no-break space"),
        ("[upstreams]\nwork = \u201chttps://secret\u201d", "left double quotation mark"),
        ("[prices]\ngpt = 3", "input = 3, cached"),
        ("[prices]\ngpt = { input = 3 }", "both input and output"),
        ("[prices]\ngpt = { input = -1, output = 1 }", "0 or more"),
        ("[prices]\ngpt = { input = nan, output = 1 }", "0 or more"),
        ("[prices]\ngpt = { in = 1, output = 1 }", "not one of input"),
        ("[prices]\ngpt-4.1 = { input = 1, output = 1 }", "needs quotes"),
        ("\n\nx = ", "end of document"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    path = tmp_path / "config.toml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(CtxeditError, match=cause) as raised:
        config.load(path)
    assert "secret" not in str(raised.value)


def test_an_origin_may_be_copied_from_the_address_bar(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('[gateway]\nallow_origins = ["http://LocalHost:3000/"]', encoding="utf-8")
    assert config.load(path).allow_origins == ("http://localhost:3000",)


def test_a_host_name_may_be_copied_from_a_url(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('[gateway]\nallow_hosts = ["http://Mine:8477/v1", "b:1"]', encoding="utf-8")
    assert config.load(path).allow_hosts == ("mine", "b")


def test_the_gateway_clears_only_once_it_is_told_to(tmp_path):
    path = tmp_path / "config.toml"
    assert config.load(path).gateway_may_clear is False
    path.write_text("[guard]\ngateway_may_clear = true", encoding="utf-8")
    assert config.load(path).gateway_may_clear is True


def test_prices_are_per_million_tokens_and_cache_rates_default_to_the_input_rate(tmp_path):
    path = tmp_path / "config.toml"
    text = "[prices]\na = { input = 2, cached = 0.5, output = 10 }\nb = { input = 2, output = 10 }"
    path.write_text(text, encoding="utf-8")
    prices = config.load(path).prices

    assert prices["a"].cost(3_000_000, 100_000, cached=2_000_000) == 2 + 1 + 1
    assert prices["b"].cost(3_000_000, 100_000, cached=2_000_000) == 6 + 1
