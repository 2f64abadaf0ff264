"""Histories are written as strings: `u:` is the user, anything else the model."""

import random

import pytest

from ctxedit.core import placement
from ctxedit.core.alignment import History, align
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Block, Kind, Message, Role


def messages(text):
    return [
        Message(Role.USER, (Block(Kind.USER, word),))
        if word.startswith("u:")
        else Message(Role.ASSISTANT, (Block(Kind.ANSWER, word),))
        for word in text.split()
    ]


def seen(text, session=""):
    conversation = Conversation(text)
    for message in messages(text):
        conversation.head = conversation.add(conversation.head, message)
        conversation.head.observed = message.by_model
    conversation.sessions |= {session} - {""}
    return conversation


def places(text, *conversations, session=""):
    found = align(History(messages(text), session), conversations)
    return found and " ".join(node.ref if node else "-" for node in found.nodes)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("u:a ok u:b two u:c ok u:new", "m1 m2 m3 m4 m5 m6"),
        ("u:a ok u:other", "m1 m2"),
        ("u:b two u:c ok u:new", "m3 m4 m5 m6"),
        ("u:a u:c ok u:new", "m1 m5 m6"),
        ("u:a", None),
        ("u:a different u:b", None),
        ("u:stranger ok u:b", None),
    ],
)
def test_a_request_is_placed_by_what_the_model_wrote(request_, expected):
    assert places(request_, seen("u:a ok u:b two u:c ok")) == expected


def test_within_a_session_a_rewritten_message_stands_for_the_original():
    conversation = seen("u:a one u:b two", session="s")
    assert places("u:a one u:decorated two u:c", conversation, session="s") == "m1 m2 m3 m4"


def test_with_no_session_short_replies_add_up_against_what_differs():
    conversation = seen("u:a one u:b two u:c three")
    assert places("u:a one u:fixed two u:c three u:d", conversation) == "m1 m2 m3 m4 m5 m6"
    assert places("u:x y u:z w u:c three u:d", conversation) is None


@pytest.mark.parametrize(("start", "expected"), [("u:a ok ", "m1 m2 m3 m4"), ("", "m3 m4")])
def test_an_unseen_answer_that_repeats_an_old_one_does_not_pull_the_chat_back(start, expected):
    conversation = seen("u:a ok u:b two", session="s")
    assert places(f"{start}u:b two u:c ok u:d", conversation, session="s") == expected


def test_a_request_is_not_compared_with_every_other_that_had_the_same_opening():
    compared = []

    class Counted(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            compared.append(other)
            return int.__eq__(self, other)

    conversation = seen("u:example answer")
    asked = [conversation.add(conversation.head, messages(f"u:{n}")[0]) for n in range(100)]
    [again] = messages("u:0")
    again.fingerprint = Counted(again.fingerprint)
    assert conversation.child(conversation.head, again) is asked[0]
    assert len(compared) < 5
    assert conversation.children(conversation.head) == tuple(reversed(asked))


@pytest.mark.parametrize("seed", range(5))
def test_a_walk_that_goes_on_from_the_last_agrees_with_one_from_the_top(seed):
    dice, conversation, history = random.Random(seed), Conversation("walked"), []
    for _ in range(200):
        del history[len(history) - dice.choice([0, 0, 0, 1, 5, 9]) :]
        history += messages(" ".join(dice.choices(["u:a", "u:b", "ok"], k=dice.randrange(1, 7))))
        placed = placement.walk(conversation, history)
        placement.remember(conversation, placed)
        nodes = list(placed.nodes)
        assert nodes == conversation.descend(None, history)
        for message in history[len(nodes) :] * dice.randrange(2):
            nodes.append(conversation.add(nodes[-1] if nodes else None, message))
