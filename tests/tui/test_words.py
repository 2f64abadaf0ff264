import pytest

from ctxedit.core.messages import Kind
from ctxedit.service.editor.views import Status
from ctxedit.service.results import Effect
from ctxedit.service.usage import Category
from ctxedit.tui import theme
from ctxedit.tui.words import Words

NAMED = {"kind": Kind, "status": Status, "category": Category, "effect": Effect}


def test_all_that_the_service_names_has_a_colour():
    keys = {f"{group}.{name}" for group, names in NAMED.items() for name in names}
    assert keys <= theme.for_text(theme.DARK).styles.keys()


@pytest.mark.parametrize(
    ("settings", "language"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "en_GB.UTF-8"}, "en"),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_TW"}, "zh"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
    ],
)
def test_the_locale_chooses_the_language(monkeypatch, settings, language):
    for name in ("LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, settings.get(name, ""))
    assert Words().language == language
