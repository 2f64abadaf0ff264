"""A tool call from start to result: find its chat, plan the change, get consent, commit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ctxedit.config import Config, ConfigFile
from ctxedit.core.edits import Actor
from ctxedit.core.markers import Receipt, Tool
from ctxedit.errors import to_show
from ctxedit.service import branches, finding, plans, proof, routing, suggestions
from ctxedit.service.chat import Chat, Spot
from ctxedit.service.plans import Plan
from ctxedit.service.results import (
    Answer,
    Effect,
    Question,
    Reason,
    Refusal,
    Result,
    Status,
    ask_in_chat,
    new_receipt,
    stamped,
)
from ctxedit.service.tools import arguments, consent, reports, searching, soft
from ctxedit.service.tools.arguments import Arguments
from ctxedit.service.tools.consent import Consent
from ctxedit.service.tools.seat import Caller, Finder, GatewayCheck, Seat


class Tools:
    def __init__(
        self, config: ConfigFile, finders: Sequence[Finder], on_gateway: GatewayCheck | None = None
    ) -> None:
        """The first finder that knows a call's chat has it. If none does, the call is soft."""
        self._config = config
        self._finders = finders
        self._on_gateway = on_gateway
        self._soft = soft.Soft()

    async def call(
        self, tool: Tool, given: Mapping[str, Any], caller: Caller, answer: Answer | None = None
    ) -> Result | Question:
        """After a `Question`, make the same call again with the user's answer."""
        try:
            call = arguments.parse(tool, given)
            config = self._config.current()
            found = None
            for finder in self._finders:
                found = found or await finder(call, caller)
            if isinstance(found, Result):
                return found
            if self._on_gateway and not (found and found.is_stored):
                caller = replace(caller, on_gateway=await self._on_gateway(call, caller))
            if found:
                return await _Seated(found, call, caller, answer, config).run()
            _stop_if_declined(answer)
            return self._soft.call(call, caller, answer, may_clear=config.assistant_may_clear)
        except Refusal as refusal:
            return refusal.result()
        except Exception as error:
            return Refusal(Reason.UNAVAILABLE, str(to_show(error))).result()


class _Seated:
    def __init__(
        self, seat: Seat, call: Arguments, caller: Caller, answer: Answer | None, config: Config
    ) -> None:
        self.seat = seat
        self.chat = seat.chat
        self.call = call
        self.caller = caller
        self.answer = answer
        self.may_clear = config.assistant_may_clear
        self.windows = config.windows
        self.cache = routing.cache_of(config, idle_seconds=0)

    async def run(self) -> Result | Question:
        try:
            _stop_if_declined(self.answer)
            plan, given = self._plan()
            question = consent.question(self.chat, plan, given.question)
            if given.actor or self._is_agreed(question):
                return await self._carry_out(plan, given)
        except Refusal as refusal:
            receipt = new_receipt(Receipt.CHANGE)
            return await self.seat.commit(receipt, None) or refusal.result(receipt)
        if self.caller.can_ask and self.answer is None:
            return question
        return await self.seat.commit(question.key, None) or ask_in_chat(question)

    def _is_agreed(self, question: Question) -> bool:
        in_dialog = self.answer == Answer(question.key, True)
        return in_dialog or consent.was_agreed_in_chat(self.chat, question)

    def _plan(self) -> tuple[Plan, Consent]:
        chat, call = self.chat, self.call
        if isinstance(call, arguments.Search):
            reading = consent.for_reading_removed(chat) if call.include_removed else consent.MODELS
            return Plan((), "searched"), reading
        if isinstance(call, arguments.Inspect):
            return Plan((), "inspected"), consent.MODELS
        plans.require_editable(chat)
        is_soft = self.seat.effect is Effect.SOFT
        match call:
            case arguments.Branch():
                return self._plan_branch(call)
            case arguments.Exclude(start=suggestions.ALL, end="") if not is_soft:
                plan = suggestions.plan(chat, summary=call.summary)
                return plan, consent.for_exclude(chat, plan, call, may_clear=self.may_clear)
            case arguments.Exclude():
                plan = plans.exclude(chat, self._range(call.start, call.end), call.summary)
                return plan, consent.for_exclude(chat, plan, call, may_clear=self.may_clear)
            case arguments.Reword():
                spots = plans.editable(chat, chat.select(call.message))
                if call.find:
                    plan = plans.substitute(chat, spots, call.find, call.replace or "")
                else:
                    plan = plans.reword(chat, spots, call.text)
                return plan, consent.for_reword(chat, plan)
            case arguments.Undo() | arguments.Restore() | arguments.Pin() if is_soft:
                return Plan((), "asked"), consent.MODELS
            case arguments.Restore():
                plan = plans.restore(chat, self._range(call.start, call.end))
                return plan, consent.for_restore(chat, plan)
            case arguments.Pin():
                spots = self._range(call.start, call.end)
                if spots and spots[-1].node.depth >= len(chat.path):
                    raise Refusal(Reason.PROTECTED, "That reply is not finished. Pin it later.")
                plan = plans.pin(chat, spots, on=not call.unpin)
                return plan, consent.for_pin(chat, plan, on=not call.unpin)
            case arguments.Undo():
                edit = plans.undoable(chat)
                return plans.undo(chat, edit), consent.for_undo(chat, edit)
        return self._plan_clear()

    def _plan_branch(self, call: arguments.Branch) -> tuple[Plan, Consent]:
        if not self.seat.is_stored:
            raise soft.no_branches(self.caller)
        if call.action in ("list", "diff"):
            return Plan((), "read the branches"), consent.MODELS
        makers: dict[str, Callable[[Chat, str], Plan]] = {
            "create": branches.create,
            "switch": branches.switch,
            "delete": branches.delete,
        }
        plan = makers[call.action](self.chat, call.name)
        return plan, consent.for_branch(self.chat, plan, call)

    def _range(self, start: str, end: str) -> list[Spot]:
        return plans.between(self.chat, self.chat.select(start), self.chat.select(end or start))

    def _plan_clear(self) -> tuple[Plan, Consent]:
        chat = self.chat
        asked = Consent(None, consent.CLEAR_QUESTION)
        # After a yes, the cut falls at the message that asked, so that its follow-up survives.
        if self.may_clear and (asking := consent.asking_message(chat)):
            plan = plans.clear(chat, asking)
            if consent.was_agreed_in_chat(chat, consent.question(chat, plan, asked.question)):
                return plan, asked
        offered = consent.may_mean_clear(chat)
        given = consent.for_clear(chat.words, allowed=self.may_clear, after_offer=offered)
        return plans.clear(chat, chat.prompt or chat.path[-1]), given

    async def _carry_out(self, plan: Plan, given: Consent) -> Result:
        chat, seat, call = self.chat, self.seat, self.call
        if isinstance(call, arguments.Search):
            terms = finding.terms_of(call.query)
            receipt = new_receipt(Receipt.SEARCH)
            found = searching.search(chat, call, await seat.scores(terms) if terms else {}, receipt)
            return await seat.commit(receipt, None) or found
        receipt = new_receipt(Receipt.CHANGE)
        if isinstance(call, arguments.Inspect):
            usage = await seat.usage(self.windows)
            text = reports.context(chat, usage, seat.effect, receipt, is_stored=seat.is_stored)
            if shown := await seat.proof():
                text += f"\n{proof.describe(shown)}"
            review = None if seat.effect is Effect.SOFT else suggestions.review(chat, self.cache)
            if review and review.suggestions:
                text += f"\n{suggestions.for_model(review)}"
            inspected = Result(Status.OK, text, picture=reports.picture(chat, usage, seat.effect))
            return await seat.commit(receipt, None) or inspected
        if isinstance(call, arguments.Branch) and call.action in ("list", "diff"):
            is_list = call.action == "list"
            text = branches.report(chat) if is_list else branches.diff_report(chat, call.name)
            return await seat.commit(receipt, None) or Result(Status.OK, stamped(text, receipt))
        if seat.effect is Effect.SOFT:
            return self._softly(plan)
        actor, anchor = given.actor or Actor.USER, chat.prompt or chat.path[-1]
        edit = plan.edit(chat, receipt, actor, anchor, seat.call_id) if plan.changes else None
        message = (
            f"{plans.report(plan, seat.effect)} Carry on with anything else that the user asked."
        )
        result = Result(Status.APPLIED, stamped(message, receipt), seat.effect)
        return await seat.commit(receipt, edit) or result

    def _softly(self, plan: Plan) -> Result:
        match self.call:
            case arguments.Exclude(summary=summary):
                return soft.excluded(self.caller, *soft.ends_of(plan), summary)
            case arguments.Reword():
                return soft.reworded(self.caller, soft.ends_of(plan)[0])
            case arguments.Undo():
                return soft.undone()
            case arguments.Restore() | arguments.Pin():
                return soft.restored(self.call, self.caller)
        return soft.cleared(self.caller)


def _stop_if_declined(answer: Answer | None) -> None:
    if answer and answer.agreed is False:
        raise Refusal(Reason.DECLINED, "The user said no. Carry on without it.")
