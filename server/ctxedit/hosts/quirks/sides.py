"""What the hosts' tables, and a request's wording, say of whether it is a side request."""

import re
from collections.abc import Mapping, Sequence

from ctxedit.core.messages import Kind, Message
from ctxedit.hosts.host import Side
from ctxedit.hosts.quirks.user_text import by_opening, unwrapped
from ctxedit.hosts.registry import QUIRKS

_PRIOR_TAGS = "|".join(QUIRKS.prior_summary_tags)
# From the last opening tag: the messages come first, and one of them may hold the tag too.
_PRIOR_SUMMARY = re.compile(rf"^<({_PRIOR_TAGS})>\n(?!.*\n<\1>\n).*\n</\1>$", re.M | re.S)
# What a title, summary or suggestion prompt of a host that we do not know is likely to say.
_TASK = r"summar|title|recap|compact|condense|compress|follow-?up|标题|標題|总结|總結|摘要"
_CHAT = (
    r"conversation|chat|dialog|session|history|thread|transcript|messages?|\nuser:|对话|對話|会话"
)
_SIDE_WORDING = re.compile(
    rf"(?:{_TASK}).{{0,160}}(?:{_CHAT})|(?:{_CHAT}).{{0,160}}(?:{_TASK})", re.S
)
_TITLE_WORDING = re.compile(r"\b(?:generate|write|create|give|suggest)\b.{0,60}\btitles?\b")
_CHATS_TITLE = re.compile(
    r"(?:title|标题|標題).{0,40}(?:conversation|chat|对话|對話)"
    r"|(?:conversation|chat|对话|對話).{0,40}(?:title|标题|標題)"
)
_ABOVE_WORDING = re.compile(rf"(?:{_TASK}).{{0,60}}(?:above|so far|以上)")
_TASK_WORD = re.compile(_TASK)
_USERS_LINE = re.compile(r"^\[?(?:user|human)\]?:", re.IGNORECASE | re.MULTILINE)
_OTHERS_LINE = re.compile(r"^\[?(?:assistant|ai|model|system)\]?:", re.IGNORECASE | re.MULTILINE)
_ROLE = re.compile(r'"role":\s?"(\w+)"')
# A host may ask in a system message at the end, which is read as a result with no call.
_ASKING = (Kind.USER, Kind.RESULT)
_EDGE = 1000


def side_of(
    headers: Mapping[str, str], systems: Sequence[str], last: Message | None, *, has_tools: bool
) -> Side | None:
    """Which kind of side request this is, if any. `last` is the last user message."""
    for (name, value), side in QUIRKS.side_headers.items():
        if value in headers.get(name, ""):
            return side
    prompts = [unwrapped(b.text) for b in last.blocks if b.kind is not Kind.RESULT] if last else []
    # A review goes unedited, so words in a message must never be able to pass for one.
    for texts, table in ((systems, QUIRKS.side_systems), (prompts, QUIRKS.side_prompts)):
        for text in texts:
            if known := by_opening(text, table):
                return known
    is_transcript = not has_tools and any(map(_is_transcript, prompts))
    return Side.GUESSED if is_transcript else None


def may_ask_for_summary(prompt: Message) -> bool:
    """Too loose to go by alone: users ask for summaries and titles too."""
    text = _edges("\n".join(b.text for b in prompt.blocks if b.kind in _ASKING and not b.call_id))
    wordings = (_SIDE_WORDING, _TITLE_WORDING, _ABOVE_WORDING)
    return bool(_TASK_WORD.search(text)) and any(wording.search(text) for wording in wordings)


def may_ask_for_title(systems: Sequence[str], prompt: str) -> bool:
    """Too loose to go by alone: it counts only if the request quotes a chat's first message."""
    briefs = (text.lower() for text in systems if len(text) < _EDGE)
    return any(map(_TITLE_WORDING.search, briefs)) or bool(_CHATS_TITLE.search(_edges(prompt)))


def replace_prior_summary(text: str, stand_in: str) -> str:
    return _PRIOR_SUMMARY.sub(lambda found: f"<{found[1]}>\n{stand_in}\n</{found[1]}>", text)


def names_speakers(text: str) -> bool:
    """Whether a text is laid out as a chat, in lines or as JSON."""
    return _is_transcript(text) or {"user", "assistant"} <= set(_ROLE.findall(text))


def _is_transcript(text: str) -> bool:
    """Whether lines begin with the user's label and with another speaker's."""
    return bool(_USERS_LINE.search(text) and _OTHERS_LINE.search(text))


def _edges(text: str) -> str:
    return (text if len(text) < 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}").lower()
