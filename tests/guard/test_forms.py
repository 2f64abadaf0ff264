import pytest

from ctxedit import guard
from ctxedit.guard import Keeping
from tests.guard import samples


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Clear everything above but keep the plan", Keeping()),
        ("Please clear the chat, except my first message, then tell me a joke", Keeping()),
        ("Can you clear the conversation but keep the last two turns?", Keeping(turns=2)),
        ("Clear the chat but keep the last answer", Keeping(turns=1)),
        ("keep only the last 3 turns", Keeping(turns=3)),
        ("clear, but keep a summary", Keeping(summary=True)),
        ("清空上下文，但保留计划", Keeping()),
        ("只保留最近3轮对话", Keeping(turns=3)),
        ("Clear everything above", None),
        ("Clear only the last 3 turns", None),
        ("Clear the cache but keep the logs", None),
        ("Clear the chat but keep the plan. Actually no, never mind.", None),
        ("How do I clear the chat but keep the plan?", None),
        ("If I say so, clear the chat but keep the plan", None),
        ("Keep the last 3 turns", None),
        ("Keep only the last 3 messages in the queue", None),
        ("Keep only the last 3 turns, and write a test for that", None),
        ('She wrote "clear the chat but keep the plan"', None),
        ("Clear, but keep the plan", None),
    ],
)
def test_what_a_clear_is_to_keep(message, expected):
    assert guard.keeping_in(message) == expected


@pytest.mark.parametrize(
    ("check", "asking", "others"),
    [
        (
            guard.asks_to_drop_media,
            ["Drop the images", "Please remove all the screenshots above", "删除图片"],
            ["Drop the images folder", "Don't drop the images", "Did you drop the images?"],
        ),
        (
            guard.asks_to_replace_everywhere,
            ["Replace Acme by Initech everywhere", "Could you change Bob to Rob throughout?"],
            ["Replace Acme by Initech", "Replace foo by bar everywhere in main.py"],
        ),
        (
            guard.asks_to_redo,
            ["redo", "Redo that, please", "重做"],
            ["Redo the layout", "What does redo do?", "Do not redo that"],
        ),
    ],
)
def test_requests_of_one_form(check, asking, others):
    assert [message for message in asking + others if check(message)] == asking


def test_no_ordinary_message_has_one_of_the_forms():
    checks = (guard.keeping_in, guard.asks_to_drop_media, guard.asks_to_replace_everywhere)
    ordinary = samples.labelled("keep")
    assert len(ordinary) > 500
    assert [text for text in ordinary if any(check(text) for check in checks)] == []
