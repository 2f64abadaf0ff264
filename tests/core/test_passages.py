import html
import json

import pytest

from ctxedit.core import notes, rewording, words
from ctxedit.core.passages import Kept, Passage, Passages

REMOVED = (
    'The "north" gate & its lock open with code XK4492817Q.\nTell nobody at the café about it.'
)


def redact(text, *removed, kept=()):
    return Passages(list(map(Passage, removed)), lambda: map(Kept, kept)).redact(text)


@pytest.mark.parametrize(
    "quote",
    [
        str,
        json.dumps,
        html.escape,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: text.replace("\n", "\n> "),
        lambda text: text[:55] + "…",
        lambda text: text.split()[9],
    ],
)
def test_a_passage_is_found_however_it_is_quoted(quote):
    left = redact(f"Before. {quote(REMOVED)} After.", REMOVED)
    assert notes.REMOVED in left
    assert left.startswith("Before. ")
    assert left.endswith(" After.")
    assert not {"gate", "XK4492817Q", "nobody"} & set(words.words_of(left))


def test_a_script_without_spaces_is_found_by_its_characters():
    assert "保险" not in redact(
        "用户：我的保险箱密码是七七三一。助手：好的", "我的保险箱密码是七七三一。"
    )


def test_what_a_kept_message_says_too_is_not_removed_text():
    assert redact(REMOVED, REMOVED, kept=[REMOVED]) == REMOVED


def test_a_short_message_counts_only_where_it_stands_alone():
    assert redact("Say yes or no.", "yes") == "Say yes or no."
    assert redact("User: yes\nAI: Fine", "yes") == f"User: {notes.REMOVED}\nAI: Fine"


def test_openings_never_change_since_stores_keep_them():
    assert words.opening("The north gate opens at nine sharp") == 2114507461680031323


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("Use key AB12 for the door. Then wait.", "Use key XXXX for the door. Then wait."),
        ("Use key AB12 for the front door.", "Use key XXXX for the front door."),
        ("Use key AB1", "Use key XXXX for the door."),
        ("Ring the bell.", "Ring the bell."),
    ],
)
def test_a_rewording_carries_over_to_a_text_that_the_host_changed(now, expected):
    old, new = "Use key AB12 for the door.", "Use key XXXX for the door."
    assert rewording.carried_over(now, old, new) == expected
