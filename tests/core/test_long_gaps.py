"""A request may hold thousands of messages that the chat it is compared with has never had."""

from unittest.mock import Mock

from ctxedit.core import matching
from tests.core.test_alignment import places, seen

FIRST, LAST = "u:the-first-question the-first-answer", "u:the-last-question the-last-answer"


def new(turns):
    return " ".join(f"u:x{number} y{number}" for number in range(turns))


def test_a_longer_run_of_new_messages_takes_no_more_comparisons(monkeypatch):
    def comparisons(turns):
        monkeypatch.setattr(matching, "are_alike", compare := Mock(return_value=False))
        places(f"{new(turns)} {LAST} u:next", seen(f"{FIRST} {LAST}"))
        return compare.call_count

    assert 0 < comparisons(200) == comparisons(2000)


def test_a_changed_message_is_found_at_each_end_of_such_a_run():
    early, late = "u:a-question-that-came-early", "an-answer-that-came-late"
    conversation = seen(f"{FIRST} {early} {late} {LAST}")
    found = places(f"{FIRST} {early}-stamped {new(200)} {late}-stamped {LAST} u:next", conversation)
    assert found.replace(" -", "") == "m1 m2 m3 m4 m5 m6"
