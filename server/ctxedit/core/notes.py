"""All that ctxedit writes into a request. Fixed texts, so that the prompt cache holds."""

CLEARED = "[ctxedit: the user cleared the earlier conversation. It is not available to you.]"
REMOVED = "[removed by ctxedit]"
ASKED = "[ctxedit: here you asked the user to confirm the change.]"
SKILL_OFF = "[ctxedit: the user switched this skill off.]"
LEFT_OUT = (
    "[ctxedit: some earlier turns are left out to save room. If you may need one, find it with"
    " search_context and bring it back with restore_range.]"
)
READ_AGAIN = (
    "[ctxedit: an earlier copy of a file that this message names with @ was removed. Unless the"
    " file is attached here, read it again.]"
)
_DROPPED = "[ctxedit dropped this output: "


def dropped_output(reason: str) -> str:
    return f"{_DROPPED}{reason}.]"


def is_dropped_output(text: str) -> bool:
    return text.startswith(_DROPPED)


def summary(text: str) -> str:
    return f"[ctxedit: a summary of removed messages, not the user's own words]\n{text}\n[end]"


def stale_search(refs: list[str]) -> str:
    still = f" Unchanged hits: {', '.join(refs)}." if refs else ""
    return f"[ctxedit: some of these search results have since been edited or removed.{still}]"
