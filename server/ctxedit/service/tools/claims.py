"""Which chat a call belongs to, when that chat goes through the gateway.

The gateway records each call as the model writes it. A call is matched to its record by the id
that the host passes on, else by a retry token, else by its arguments and its tool's name or
definition. Failing that, it belongs to the reply that holds its arguments, as text or under another
name. Where that leaves any doubt, the answer is `retry` with a token, which can only turn up in the
one right chat.

A wrong match changes nothing, since an edit holds only where its receipt turns up. But a result
that quotes the chat cannot be taken back, so it needs the token unless the match is a close one.

For a while after the gateway has failed to record something, a call with no record of its own may
still be one that it saw. That is a doubt too, so it is never passed off as soft or as a twin's.
"""

from collections.abc import Iterable
from dataclasses import replace

from ctxedit.core import markers, words
from ctxedit.core.messages import Kind, is_distinctive
from ctxedit.dialects import DIALECTS
from ctxedit.service.backends.stored import Stored
from ctxedit.service.caller import Caller
from ctxedit.service.repository import Repository
from ctxedit.service.results import Effect, Retry
from ctxedit.service.tools import arguments
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.view import ConversationView
from ctxedit.store import calls, missed
from ctxedit.store.calls import Record
from ctxedit.store.database import StoreError, Writer

# Their results, or their questions to the user, quote the chat.
_QUOTING = (arguments.SearchContext, arguments.EditMessage)
# Hosts put their own words around a description, and cut it short.
_DESCRIPTION_START = 30


class Claims:
    """The `Finder` for chats that go through the gateway."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        # For each token given out after a failure of the gateway, the time of that failure.
        self._doubts: dict[str, int] = {}

    async def __call__(self, call: Arguments, caller: Caller) -> Stored | None:
        database = self._repository.database
        if not (database.path.exists() or database.index.confirmed()):
            return None
        records = await calls.waiting(database)
        if by_id := [r for r in records if {r.call.id, r.call.item_id} & set(caller.call_ids)]:
            # One piece of code may make several calls, so this record may be claimed again.
            if len(by_id) == 1:
                return await self._backend(by_id[0], is_certain=True)
            records = by_id
        elif caller.call_ids:
            records = [record for record in records if not is_distinctive(record.call.id)]
        if call.token:
            holders = [r for r in records if call.token in r.call.arguments and not r.receipt]
            if holders and markers.receipts_in(call.token) == [call.token]:
                return await self._backend(holders[-1], is_certain=True)
        failed_at = missed.latest(database.path.parent)
        if failed_at and self._doubts.get(call.token or "") != failed_at:
            raise await self._after_failure(call, failed_at)
        same = [record for record in records if _is_same_call(record, call)]
        wrapped = [r for r in records if call.tool in markers.tools_wrapped(r.call.arguments)]
        is_close = bool(same) and not caller.shared
        same = same or [record for record in records if _holds_arguments(record, call)]
        free = [record for record in same if not record.receipt]
        is_only = len(free) == 1 and all(record in same or record.receipt for record in wrapped)
        if is_only and (is_close or not isinstance(call, _QUOTING)):
            return await self._backend(free[0], is_certain=False)
        # A token that the gateway never saw shows that this chat does not pass through it.
        is_unseen = call.token and not any(call.token in r.call.arguments for r in records)
        if (same or wrapped) and not is_unseen:
            raise Retry
        return None

    async def _after_failure(self, call: Arguments, failed_at: int) -> Retry:
        database = self._repository.database
        await database.require_writable()
        if call.token in self._doubts:
            raise StoreError(
                f"The gateway cannot write to the store {database.path}, so ctxedit cannot tell"
                " which chat this is. `ctxedit doctor` and the gateway's log say more."
            )
        retry = Retry()
        self._doubts[retry.token] = failed_at
        return retry

    async def _backend(self, record: Record, *, is_certain: bool) -> Stored:
        conversation, scene = await self._repository.load(record.conversation), record.scene
        path = conversation.nodes[scene.head].path()
        # Other calls of the same reply may have made edits already.
        siblings = {e.receipt for e in conversation.edits.values() if e.exchange == record.exchange}
        view = replace(
            ConversationView.of(
                conversation, path, scene.session, siblings, shown=scene.shown, busy=True
            ),
            exchange=record.exchange,
            reply=[DIALECTS[scene.dialect].message(raw.encode()) for raw in scene.reply],
            compacted=scene.compacted,
            remote_history=scene.remote_history,
            wrappings=scene.wrappings,
        )

        async def claim(writer: Writer, receipt: str) -> None:
            if not await calls.claim(writer, record, receipt):
                raise Retry

        call_id = record.call.id if is_certain and is_distinctive(record.call.id) else ""
        return Stored(self._repository, view, Effect.LIVE, call_id, claim)


def _is_same_call(record: Record, call: Arguments) -> bool:
    description = record.scene.descriptions.get(record.call.name, "")
    is_defined_so = (call.__doc__ or "")[:_DESCRIPTION_START] in description
    is_named_so = markers.tool_named(record.call.name) is call.tool
    return (is_defined_so or is_named_so) and call.is_written_in(record.call.arguments)


def _holds_arguments(record: Record, call: Arguments) -> bool:
    """Whether a reply makes this call in plain text, or under a name that says nothing."""
    given = {k: v for k, v in call.model_dump(exclude_defaults=True).items() if isinstance(v, str)}
    values = given.values()
    if record.call != calls.IN_TEXT:
        name, written = record.call.name, record.call.arguments
        if not given or name in record.scene.descriptions or markers.tool_named(name):
            return False
        # A call that wraps a tool by its name may make several, so it always needs the token.
        is_inside = not markers.tools_wrapped(written) and _says_all(written, [*given, *values])
        return is_inside or call.is_written_in(written)
    dialect = DIALECTS[record.scene.dialect]
    answer = "\n".join(
        dialect.message(raw.encode()).text_of(Kind.ANSWER) for raw in record.scene.reply
    )
    named = markers.tools_called_in(answer)
    if call.tool not in named and (named or not given):
        return False
    # Some forms of call give a value without the argument's name.
    keys = [] if call.tool in markers.tools_wrapped(answer) else list(given)
    return _says_all(answer, [*keys, *values])


def _says_all(text: str, parts: Iterable[str]) -> bool:
    """Whether a text has the words of each part in a row, however it quotes or escapes them."""
    said = f" {' '.join(words.words_of(text))} "
    return all(f" {' '.join(run)} " in said for run in map(words.words_of, parts) if run)
