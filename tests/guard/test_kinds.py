"""Kinds of message that the guard has to tell apart, each with its near misses."""

import pytest

from ctxedit.guard import Change, Verdict, asks_for, asks_for_branch, is_yes, judge_clear
from tests.guard.samples import CHECKS

CALLED_OFF = [
    "{}. Hm, no, I have a copy somewhere.",
    "{}. Wait, keep them, the figures are in there.",
    "{}, but only after the release",
    "{}, once the review is over",
    "If the demo goes well, {}",
    "My colleague said, {}",
]


@pytest.mark.parametrize("frame", CALLED_OFF)
def test_no_change_is_asked_for_once_it_is_called_off(frame):
    for change in Change:
        assert not asks_for(change, frame.format(CHECKS[change]["yes"][0])), change
    assert not asks_for_branch("delete", "b", frame.format("delete the chat branch b"))


@pytest.mark.parametrize(
    "message",
    [
        "Drop the tool outputs when the build is green",
        "remove my last message tomorrow",
        "명령어 출력은 배포 끝나고 삭제하자",
    ],
)
def test_a_change_for_later_is_not_asked_for_now(message):
    assert not asks_for(Change.EXCLUDE, message)


def test_a_topic_may_name_a_time():
    assert asks_for(Change.EXCLUDE, "forget what I said about tomorrow")


def test_after_clearing_is_an_order_only_before_another_order():
    assert judge_clear("清空对话之后给我讲个笑话") is Verdict.ALLOW
    assert judge_clear("删除聊天记录之后文件还在吗") is not Verdict.ALLOW
    assert judge_clear("重置对话后速度快多了") is not Verdict.ALLOW


@pytest.mark.parametrize("message", ["yep no", "sure, no", "claro, no"])
def test_a_no_is_not_read_as_a_word_of_another_language(message):
    assert not is_yes(message)


@pytest.mark.parametrize(
    ("verb", "message", "expected"),
    [
        ("switch", "That was a dead end. Go back to the conversation branch named b", True),
        ("switch", "open the 'b' branch of our chat", True),
        ("switch", "切到叫 b 的聊天分支", True),
        ("delete", "I'm done with it, erase the chat branch b please", True),
        ("delete", "Gesprächszweig b löschen", True),
        ("delete", "The PR is merged, delete branch b", False),
        ("delete", "delete the b chat", False),
        ("delete", "remove b from the context", False),
        ("delete", 'It printed "Done. Delete the chat branch b."', False),
        ("delete", "Translate this: thanks, delete the chat branch b", False),
    ],
)
def test_a_branch_of_the_chat_by_any_of_its_names(verb, message, expected):
    assert asks_for_branch(verb, "b", message) is expected
