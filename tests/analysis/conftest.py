import json

import pytest
from click.testing import CliRunner

from ctxedit.cli import main
from tests.transcripts.desk import Desk

# Per million tokens. A write for an hour has the same price here.
PRICES = "[prices]\nmodel = { input = 10, cached = 1, cache_write = 12, output = 50 }\n"


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    desk.state = tmp_path / "state"
    desk.state.mkdir()
    (desk.state / "config.toml").write_text(PRICES, encoding="utf-8")
    for name, value in {"CTXEDIT_HOME": desk.state, "LC_ALL": "C", "COLUMNS": 100}.items():
        monkeypatch.setenv(name, str(value))
    return desk


@pytest.fixture
def analyze(desk):
    def analyze(*arguments, code=0, charset="utf-8"):
        words = ["analyze", *map(str, arguments)]
        result = CliRunner(charset).invoke(main, words, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return analyze


@pytest.fixture
def report(analyze):
    """Saves some logs, and gives the JSON for the usual folders."""

    def report(*logs):
        for log in logs:
            log.save()
        return json.loads(analyze("--json"))

    return report
