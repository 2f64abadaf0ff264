"""Putting other words in the place of a block's own."""

import re
from collections.abc import Sequence

from ctxedit.core import tokens
from ctxedit.core.edits import Change, Exclude, Replace, Restore
from ctxedit.core.messages import Kind
from ctxedit.phrases import Phrase
from ctxedit.service import commands, document, finding, summaries
from ctxedit.service.blocks import BlockRef, describe, size_of
from ctxedit.service.commands import Range
from ctxedit.service.planning.exclude import removable, removal
from ctxedit.service.planning.plans import Plan
from ctxedit.service.planning.selection import (
    blocks_of,
    require_finished,
    targets_of,
    widening,
    with_partners,
)
from ctxedit.service.policy import Policy
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView


def reword(view: ConversationView, command: commands.Reword, policy: Policy) -> Plan:
    blocks = texts_of(view, command.ref)
    require_finished(view, blocks)
    if not policy.changes_prompt and any(b.node is view.prompt and b.is_users for b in blocks):
        message = f"{blocks[0].node.ref} is the user's latest message. They can send a new one."
        raise Refusal(Reason.PROTECTED, message)
    if command.find:
        return _substitute(view, blocks, command.find, command.text)
    return _whole(view, blocks, command.text)


def replace_all(view: ConversationView, command: commands.ReplaceAll, policy: Policy) -> Plan:
    if not command.find:
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.nothingToFind"))
    pattern = re.compile(re.escape(command.find), 0 if command.match_case else re.IGNORECASE)
    kinds = finding.kinds_of(command.kinds, Kind)
    scope = blocks_of(view, command.refs) if command.refs else list(view.kept())
    found = [b for b in scope if b.kind in kinds and not b.removed and pattern.search(b.text)]
    if not policy.changes_prompt:
        found = [b for b in found if b.position not in view.ours and b.node is not view.prompt]

    def replaced(text: str) -> str:
        return pattern.sub(lambda _: command.replace, text)

    parts = [_replacement(view, b, replaced(b.text)) for b in found if not b.read_only]
    for each in summaries.touching(view, scope) if command.refs else summaries.in_force(view):
        if Kind.SUMMARY in kinds and pattern.search(each.text):
            parts.append(removal(view, each.blocks, replaced(each.text)))
    if not parts:
        raise Refusal(Reason.NO_MATCH, Phrase("refusal.noMatch"))
    plan = _joined(parts)
    if skipped := [block.ref for block in found if block.read_only]:
        plan.remarks.append(Phrase("remark.alsoReadOnly", refs=", ".join(skipped[:20])))
    return plan


def rewrite(view: ConversationView, command: commands.Rewrite, policy: Policy) -> Plan:
    changed = document.changes(view, command.document)
    emptied = [block for block, new in changed.blocks if not new.strip()]
    going = removable(view, emptied, policy)
    parts = [_replacement(view, block, new) for block, new in changed.blocks if block not in going]
    parts += [removal(view, summary.blocks, new) for summary, new in changed.summaries]
    plan = _joined([*parts, removal(view, going)] if going else parts)
    plan.remarks += widening(emptied, going)
    if changed.gone:
        plan.remarks.append(Phrase("remark.removedElsewhere", refs=", ".join(changed.gone)))
    return plan


def texts_of(view: ConversationView, ref: str | Range) -> list[BlockRef]:
    """The blocks of one message that can be changed. There is at least one."""
    blocks = blocks_of(view, [ref])
    named = blocks[0].ref if len(blocks) == 1 else describe(blocks)
    if len({block.node for block in blocks}) > 1:
        raise Refusal(Reason.INVALID_ARGUMENTS, f"{named} is a range. Edit one message at a time.")
    if texts := [block for block in blocks if not block.read_only]:
        return texts
    raise Refusal(Reason.PROTECTED, Phrase("refusal.readOnly", ref=named, why=blocks[0].read_only))


def _joined(parts: Sequence[Plan]) -> Plan:
    blocks = [block for part in parts for block in part.blocks]
    changes = tuple(change for part in parts for change in part.changes)
    if not changes:
        return Plan((), Phrase("did.editNothing"), [Phrase("remark.noDifference")])
    saved = sum(part.saved_tokens for part in parts)
    remarks = [remark for part in parts if part.changes for remark in part.remarks]
    return Plan(changes, Phrase("did.edit", refs=describe(blocks)), remarks, blocks, saved)


def _whole(view: ConversationView, blocks: Sequence[BlockRef], text: str) -> Plan:
    """Put one text in the place of a message's text."""
    own = [block for block in blocks if block.kind in (Kind.USER, Kind.ANSWER)]
    if not own and len(blocks) > 1:
        raise Refusal(
            Reason.AMBIGUOUS_REFERENCE,
            f"That message has several texts. Name one of {', '.join(b.ref for b in blocks)}.",
        )
    first, *rest = own or blocks
    plan = _replacement(view, first, text)
    if rest:
        plan.changes += (Exclude(tuple(block.target for block in rest)),)
        plan.blocks += rest
        plan.saved_tokens += size_of(rest)
    return plan


def _substitute(view: ConversationView, blocks: Sequence[BlockRef], find: str, new: str) -> Plan:
    # Removed text cannot be matched, or an edit would be a way to probe it or bring it back.
    holders = [block for block in blocks if not block.removed and find in block.text]
    count, ref = sum(block.text.count(find) for block in holders), blocks[0].node.ref
    if count == 0:
        raise Refusal(
            Reason.NO_MATCH,
            f"`find` matches nothing in {ref}. Copy the text exactly, or give a whole `text`.",
        )
    if count > 1:
        raise Refusal(
            Reason.AMBIGUOUS_MATCH,
            f"`find` matches {count} times in {ref}. Add words around it so that it matches once.",
        )
    return _replacement(view, holders[0], holders[0].text.replace(find, new))


def _replacement(view: ConversationView, block: BlockRef, text: str) -> Plan:
    label = Phrase("did.edit", refs=block.ref)
    if not text.strip():
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.empty", ref=block.ref))
    if text == block.text and not block.removed:
        return Plan((), label, [Phrase("remark.sameText")])
    changes: tuple[Change, ...] = (Replace(block.target, text),)
    if block.removed and block.kind is Kind.RESULT:
        changes = (Restore(targets_of(with_partners(view, [block]))), *changes)
    remarks: list[str] = [Phrase("remark.sentAgain", refs=block.ref)] * block.removed
    return Plan(changes, label, remarks, [block], block.tokens - tokens.estimate(text))
