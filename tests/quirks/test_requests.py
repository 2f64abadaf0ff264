"""Which chat a request names, and whether it is a side request."""

import pytest

from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.hosts import quirks
from ctxedit.hosts.quirks import Side

COMPACT = "CRITICAL: Respond with TEXT ONLY. Do NOT call any tools."
REVIEW = "You are judging one planned coding-agent action."


def side_of(*blocks, system="You are helpful.", headers=(), tools=True):
    blocks = [Block(Kind.USER, block) if isinstance(block, str) else block for block in blocks]
    last = Message(Role.USER, tuple(quirks.sort_user_text(blocks)))
    return quirks.side_of(dict(headers), [system], last, has_tools=tools)


@pytest.mark.parametrize(
    ("prompt", "side"),
    [
        (COMPACT, Side.FLATTENED),
        ("[SUGGESTION MODE: Suggest what the user might naturally type next]", Side.STRUCTURED),
        ("The user stepped away and is coming back. Recap in 40 words.", Side.STRUCTURED),
        (
            "<system-reminder>This is a side question from the user.</system-reminder>",
            Side.STRUCTURED,
        ),
        ("You are performing a CONTEXT CHECKPOINT COMPACTION. Create a summary.", Side.FLATTENED),
        ("Generate a concise, single-line task title.\n\nUser prompt:\nHello", Side.FLATTENED),
        ("Write a brief catch-up for a user returning to this task.", Side.FLATTENED),
        ("Summarize the user's primary intent or goal in this conversation in ONE", Side.FLATTENED),
    ],
)
def test_a_side_request_is_known_by_its_prompt(prompt, side):
    assert side_of(Block(Kind.RESULT, "done"), prompt) is side


@pytest.mark.parametrize(
    ("system", "side"),
    [
        ("You are naming a coding session.", Side.FLATTENED),
        ("Generate a short kebab-case name for it.", Side.FLATTENED),
        ("\nYou are a specialized Task Routing AI. Rate the task.", Side.STRUCTURED),
        ("You are a specialized system component responsible for distilling chat", Side.FLATTENED),
        ("You are a title generator. Output a title.", Side.FLATTENED),
        ("You are a context summarization agent.", Side.FLATTENED),
        ("You are a context summarization assistant.", Side.FLATTENED),
        (REVIEW, Side.REVIEW),
    ],
)
def test_a_side_request_is_known_by_its_system_prompt(system, side):
    assert side_of("Hello", system=system) is side


@pytest.mark.parametrize(
    ("header", "side"),
    [
        (("x-codex-turn-metadata", '{"request_kind":"compaction"}'), Side.STRUCTURED),
        (("x-codex-turn-metadata", '{"request_kind":"turn"}'), None),
        (("x-openai-subagent", "guardian"), Side.REVIEW),
        (("x-openai-subagent", "collab_spawn"), None),
    ],
)
def test_codex_names_its_side_requests_in_headers(header, side):
    assert side_of("Hello", headers=[header]) is side


def test_nothing_in_the_chat_can_pass_for_a_review_and_no_result_for_a_side_request():
    assert side_of(REVIEW) is None
    assert side_of(Block(Kind.RESULT, COMPACT)) is None
    assert side_of(f"What does {COMPACT!r} mean?") is None


def test_an_unknown_hosts_request_is_guessed_by_its_layout_and_not_by_its_words():
    prompt = "What next?\nUser: hello\nAssistant: hi"
    assert side_of("Summarize this conversation", tools=False) is None
    assert side_of(prompt, tools=False) is Side.GUESSED
    assert side_of(prompt, tools=True) is None
    assert side_of("Tell me a joke", tools=False) is None


@pytest.mark.parametrize(
    ("headers", "session"),
    [
        ({"x-claude-code-session-id": "a"}, "a"),
        ({"x-claude-code-session-id": "a", "x-claude-code-agent-id": "b"}, "a/b"),
        ({"session-id": "parent", "thread-id": "a"}, "a"),
        ({"x-session-id": "other", "x-opencode-session-id": "a"}, "a"),
        ({"x-session-id": "a"}, "a"),
        ({"user-agent": "pi/1.10.0"}, ""),
    ],
)
def test_the_most_exact_header_names_the_session(headers, session):
    assert quirks.session_of(headers) == session


@pytest.mark.parametrize(
    ("metadata", "parent"),
    [
        ('{"thread_id":"b","forked_from_thread_id":"a"}', "a"),
        ('{"thread_id":"b","parent_thread_id":"a"}', "a"),
        ('{"thread_id":"b"}', ""),
    ],
)
def test_a_codex_fork_or_sub_agent_names_its_parent(metadata, parent):
    assert quirks.forked_from({"x-codex-turn-metadata": metadata}) == parent


def test_a_calls_ids_come_from_its_meta():
    assert quirks.call_ids({"claudecode/toolUseId": "toolu_1", "progressToken": 3}) == ("toolu_1",)
    assert quirks.call_ids({"callId": "exec-1", "itemId": "ctc_1"}) == ("ctc_1", "exec-1")
    assert quirks.call_ids({"callId": 7, "itemId": ""}) == ()
