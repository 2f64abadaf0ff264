"""What hosts put in their requests besides the chat.

    user_text.py   the user's own words, and what a host added to them
    sides.py       requests that are not a turn of the chat
    identity.py    the session, the call and the client

They all go by `registry.QUIRKS`, the sum of the hosts' tables.
"""

from ctxedit.hosts.host import Side
from ctxedit.hosts.quirks.identity import (
    call_ids,
    declines_unasked,
    forked_from,
    session_of,
    session_quoted_in,
)
from ctxedit.hosts.quirks.sides import (
    may_ask_for_summary,
    may_ask_for_title,
    names_speakers,
    replace_prior_summary,
    side_of,
)
from ctxedit.hosts.quirks.user_text import WRAPPINGS, sort_user_text, standing_in_results

__all__ = [
    "WRAPPINGS",
    "Side",
    "call_ids",
    "declines_unasked",
    "forked_from",
    "may_ask_for_summary",
    "may_ask_for_title",
    "names_speakers",
    "replace_prior_summary",
    "session_of",
    "session_quoted_in",
    "side_of",
    "sort_user_text",
    "standing_in_results",
]
