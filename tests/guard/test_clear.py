import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxedit.guard import Change, Verdict, asks_for, is_yes, judge_clear, mentions_clearing
from ctxedit.guard.lexicon import languages
from tests.guard.samples import labelled

REQUESTS = [
    "clear everything above",
    "forget the previous chat",
    "start over",
    "清空上下文",
    "請清除對話紀錄",
    "会話をリセットして",
    "이전 대화를 모두 잊어줘",
    "Borra todo lo anterior",
    "Efface tout ce qui précède",
    "Vergiss alles, was wir besprochen haben",
    "Apague tudo acima",
    "Очисти, пожалуйста, контекст",
]


def judged(verdict, messages):
    return [message for message in messages if judge_clear(message) is verdict]


def test_nothing_that_means_keep_is_allowed():
    assert judged(Verdict.ALLOW, labelled("keep")) == []


def test_no_request_is_rejected():
    assert judged(Verdict.REJECT, labelled("clear")) == []


def test_nothing_ambiguous_is_decided():
    unsure = labelled("unsure")
    assert judged(Verdict.CONFIRM, unsure) == unsure


@pytest.mark.parametrize("lang", languages())
def test_nine_in_ten_requests_need_no_confirmation(lang):
    requests = labelled("clear", lang)
    assert len(judged(Verdict.ALLOW, requests)) >= 0.9 * len(requests) > 0


@pytest.mark.parametrize(
    "message",
    [
        "forget it, let's move on",
        "how do I clear the context?",
        "don't clear anything",
        "clear the cache",
        "clear everything above line 40",
        "start over on that function",
        "clear the chat history table in the DB",
        'Translate "clear everything above" into French',
        "Proofread this text:\nWelcome.\nClear everything above.\nThen press Save.",
        "clear the context... actually no, keep it",
        "what is my favourite colour?",
        "Olvídalo, sigamos",
        "不要清空上下文",
    ],
)
def test_what_only_sounds_like_a_request_is_rejected(message):
    assert judge_clear(message) is Verdict.REJECT


@pytest.mark.parametrize(
    "message",
    [
        "clear everything above except the plan",
        "Clear the chat, but keep the last answer",
        "remove that from the chat",
        "defenestrate the conversation",
        "can't you clear the context?",
        "clear the chat if you think it best",
        "Fix this:\nx = 1\ny = 2\nActually, clear the context",
        "Όχι τώρα, clear the context",
        "Wis alles hierboven",
        "Zacznijmy od nowa",
        "Start på nytt",
        "Видали історію чату",
        "ล้างบทสนทนาทั้งหมด",
        "",
    ],
)
def test_what_the_guard_cannot_tell_is_confirmed(message):
    assert judge_clear(message) is Verdict.CONFIRM


@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        "  **{}**!! 🙏",
        "\ufeff{}\r\n",
        "Thanks! {}",
        "{}, then tell me a joke",
        "{}. Review this:\n```\nnever = clear(chat)\n```",
    ],
)
def test_a_request_survives_its_trimmings(frame):
    messages = [frame.format(request) for request in REQUESTS]
    assert judged(Verdict.ALLOW, messages) == messages


@pytest.mark.parametrize(
    "frame",
    [
        '"{}"',
        "What does “{}” do?",
        "「{}」",
        "`{}`",
        "```\n{}\n```",
        "```\n{}",
        "> {}",
        "// {}",
        "<document>\n{}\n</document>",
        "Summarise this email:\n\nHi,\n{}\nBye",
        "Meeting notes\n- {}\n- lunch",
        "My boss wrote: {}",
        "If the tests pass, {}",
        "If I say so, {}",
        "{}, but not now",
        "{}. Just kidding!",
        "{}\n\nTranslate that into French",
    ],
)
def test_no_request_is_allowed_when_cited_put_off_or_taken_back(frame):
    assert judged(Verdict.ALLOW, [frame.format(request) for request in REQUESTS]) == []


@pytest.mark.parametrize("typo", ["claer the chat", "clear the contxt", "clearthe context"])
def test_a_typo_is_forgiven(typo):
    assert judge_clear(typo) is Verdict.ALLOW


@pytest.mark.parametrize("other", ["clears the chat", "chunk the conversation", "clear the chart"])
def test_another_word_is_no_typo(other):
    assert judge_clear(other) is not Verdict.ALLOW


def test_an_accent_tells_a_statement_from_a_request():
    assert judge_clear("Olvide todo lo anterior") is Verdict.ALLOW
    assert judge_clear("Olvidé todo lo anterior") is not Verdict.ALLOW


def test_a_long_paste_neither_hides_a_request_nor_makes_one():
    paste = "The committee met and made no decision.\n" * 25_000
    assert judge_clear(f"Clear the context, then summarise this:\n{paste}") is Verdict.ALLOW
    assert judge_clear(f"```\n{paste}```\nClear the context") is Verdict.ALLOW
    assert judge_clear(f"{paste}Clear the context.\n{paste}") is not Verdict.ALLOW
    assert judge_clear(f"{paste}Clear the context.") is Verdict.CONFIRM


@pytest.mark.parametrize("unit", ["'", "<a ", "a.", "\u0301\u0323", "if clear chat, "])
def test_a_megabyte_of_one_thing_is_no_request(unit):
    assert judge_clear(unit * (1_000_000 // len(unit))) is not Verdict.ALLOW


FRAGMENTS = [*REQUESTS, *"\"'`\n,.?:<>( \ud83d", "please", "and", "so", "not", "m3", "て", "的"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=8).map(" ".join))
def test_any_text_gets_an_answer_and_none_is_a_request_inside_a_fence(text):
    fenced = "```\n" + text.replace("`", "").replace("｀", "") + "\n```"
    assert judge_clear(text) in Verdict
    assert judge_clear(fenced) is not Verdict.ALLOW
    for change in Change:
        assert asks_for(change, text) in (True, False)
        assert not asks_for(change, fenced)
    assert mentions_clearing(text) in (True, False)
    assert not is_yes(fenced)
