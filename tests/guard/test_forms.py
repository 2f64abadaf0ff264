import pytest

from benchmarks.guard import evaluate
from ctxedit import guard
from ctxedit.guard import Change, Keeping, Verdict
from ctxedit.guard.lexicon import languages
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


def allowed(cases):
    return [case["text"] for case in cases if evaluate.judge(case) is Verdict.ALLOW]


def requests_for(tool):
    return [case for case in samples.TOOLS if (case["tool"], case["label"]) == (tool, "request")]


@pytest.mark.parametrize(
    "tool",
    [
        "clear_keeping",
        "drop_outputs",
        "drop_media",
        "replace_everywhere",
        "redo",
        "pin",
        "switch_branch",
        "delete_branch",
    ],
)
def test_each_form_is_understood_in_every_judged_language(tool):
    requests = requests_for(tool)
    understood = allowed(requests)
    assert len(understood) >= 0.85 * len(requests)
    assert {case["lang"] for case in requests if case["text"] in understood} == set(languages())


def test_no_near_miss_has_one_of_the_forms():
    near_misses = [case for case in samples.TOOLS if case["label"] == "other"]
    assert near_misses
    assert allowed(near_misses) == []


def test_no_request_to_keep_something_passes_for_a_full_clear():
    assert allowed(case | {"tool": "clear"} for case in requests_for("clear_keeping")) == []


def test_no_other_message_has_one_of_the_forms():
    others = samples.labelled("keep")
    assert len(others) > 500
    for change in (Change.DROP_MEDIA, Change.REPLACE_EVERYWHERE, Change.REDO):
        assert [text for text in others if guard.asks_for(change, text)] == []
    keeps = [case["text"] for case in samples.CLEARS if case["kind"] == "keeps"]
    assert [text for text in others if guard.keeping_in(text) and text not in keeps] == []


def test_the_scorer_counts_by_tool_and_prints_no_message(monkeypatch, capsys, tmp_path):
    file = tmp_path / "cases.jsonl"
    file.write_text(
        '{"text": "Undo that", "lang": "en", "tool": "undo", "label": "request"}\n'
        '{"text": "Name a fruit", "lang": "en", "label": "keep", "kind": "ordinary"}\n',
        encoding="utf-8",
    )
    monkeypatch.setattr("sys.argv", ["evaluate.py", str(file)])
    evaluate.main()
    printed = capsys.readouterr().out
    assert "| undo | 1/1 (100.0%) | 0/1 (0.0%) | 0/1 (0.0%) |" in printed
    assert "fruit" not in printed
    file.write_text('{"text": "Name a fruit", "lang": "en", "label": "maybe"}', encoding="utf-8")
    with pytest.raises(SystemExit, match="line 1, is not a case"):
        evaluate.main()
