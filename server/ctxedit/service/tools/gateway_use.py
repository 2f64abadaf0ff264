"""Whether an app seems to use the gateway, for the advice in a soft result."""

import time

from ctxedit.core import words
from ctxedit.core.messages import is_distinctive
from ctxedit.hosts import advice
from ctxedit.hosts.advice import OnGateway
from ctxedit.service.caller import Caller
from ctxedit.service.tools import arguments
from ctxedit.service.tools.arguments import Arguments
from ctxedit.store import requests
from ctxedit.store.database import Database, StoreError

# How long a call may follow the request that led to it.
_TURN_SECONDS = 300
# An app that used the gateway this recently is likely to be set up for it still.
_SET_UP_SECONDS = 7 * 24 * 3600
_MOST_REQUESTS = 500


async def on_gateway(database: Database, call: Arguments, caller: Caller) -> OnGateway:
    """Whether a call that has no record may still come from a chat that the gateway serves.

    A host may have it written in a side request, or in a form that the gateway cannot read. The
    answer only chooses the advice. It rests on times, User-Agents and hashes, never on text.
    """
    # The gateway records every call that has an id, so it would have found this one.
    if not database.path.exists() or any(map(is_distinctive, caller.call_ids)):
        return OnGateway.NO
    asked = words.opening(call.request) if isinstance(call, arguments.ClearConversation) else 0
    try:
        recent = await requests.of_all_chats(database, _MOST_REQUESTS, holding=asked)
    except StoreError:
        return OnGateway.MAYBE
    now = time.time()
    ages = [
        (now - sent.at, holds_words)
        for sent, holds_words in recent
        if advice.may_be_same_host(caller.client, sent.client)
    ]
    if any(holds_words and age < _TURN_SECONDS for age, holds_words in ages):
        return OnGateway.YES
    return OnGateway.MAYBE if any(age < _SET_UP_SECONDS for age, _ in ages) else OnGateway.NO
