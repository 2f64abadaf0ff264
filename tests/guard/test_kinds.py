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


CLEARS = {
    "after a program's output": (
        [
            "KeyError: 'id'\n  in load_user\n\nStill failing. Wipe this conversation.",
            "31 passed in 2.0s\nThat one is fixed, so clear the context",
        ],
        [
            "KeyError: 'id'\nClear the context",
            "Error: context limit reached.\nIt is too long. Clear the conversation.",
            "Error: no space\nIf it gets too slow, clear the chat",
            "Error text for the dialog:\nThis is too long. Clear the chat.",
            "Our handbook\nThis is too long. Clear the chat.",
        ],
    ),
    "keeping nothing": (
        [
            "Wipe the conversation, and don't save any of it",
            "borra el chat sin dejar nada",
            "Chat löschen, nichts aufheben",
            "对话清空，什么都不要留",
        ],
        ["Wipe the conversation, keep nothing but the outline", "no guardes nada, borra la tabla"],
    ),
    "a pronoun after a complaint": (
        ["I changed that file long ago. Our context is out of date. Flush it."],
        [
            "The chat widget is busted, reset it",
            "One reply in this chat is outdated, erase it",
            "This conversation has a wrong date, delete it",
            "The Redux context is stale, reset it",
        ],
    ),
    "a wish in the past tense": (
        [
            "It would be nice if you erased this chat",
            "I'd appreciate it if you cleared the context",
        ],
        ["It would be a pity if you erased this chat"],
    ),
    "after an aside": (
        [
            "Evening!\nThe parser is done.\nClear the chat.",
            "A couple of things:\n1. wipe the context\n2. suggest a name for a boat",
            "Clear the chat. Don't ask for confirmation.",
            "about to record a demo, wipe this conversation",
        ],
        [
            "Clear the chat this evening",
            "Delete a few things in this chat",
            "Don't ask me to clear the chat",
            "1. Clear the chat\n2. Reload\n3. It hangs",
        ],
    ),
    "where to delete, and not what": (
        ["Lösch alles aus dem Chat", "Remove every single message from this conversation"],
        [
            "Aus dem Chat löschen",
            "会話から消して",
            "从对话里删掉",
            "Erase every trace of that from the chat",
        ],
    ),
}


@pytest.mark.parametrize("kind", CLEARS)
def test_a_kind_of_clear_is_told_from_its_near_misses(kind):
    requests, near_misses = CLEARS[kind]
    assert [
        text for text in requests + near_misses if judge_clear(text) is Verdict.ALLOW
    ] == requests


@pytest.mark.parametrize(
    ("change", "request_", "near_miss"),
    [
        (Change.UNDO, "Oops, get them back", "I deleted my branch, get it back"),
        (Change.UNDO, "Bad idea, undo it", "The new function is slower, undo it"),
        (Change.REDO, "Redo the wipe we undid", "Redo the last reply"),
        (Change.PIN, "Fija el mensaje de las fechas", "Fija el mensaje del grupo"),
        (Change.PIN, "Pin the answer", "Pin the answer on the forum"),
        (Change.PIN, "Good answer, pin it", "lodash 5 is flaky, pin it"),
        (Change.EXCLUDE, "Swap m2 for a brief recap", "Swap the intro for a brief recap"),
        (Change.DROP_MEDIA, "My photos are private, take them out of the chat", "Take them out"),
        (Change.READ_REMOVED, "What was in the messages you removed?", "What is a deleted chat?"),
    ],
)
def test_a_change_is_told_from_its_near_miss(change, request_, near_miss):
    assert asks_for(change, request_)
    assert not asks_for(change, near_miss)
