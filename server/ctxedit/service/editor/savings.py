"""What is trimmed, what the router would send, and what could be tidied. None changes anything."""

import time
from dataclasses import replace

from msgspec import Struct

from ctxedit import models
from ctxedit.core import references, tokens
from ctxedit.core.edits import ORIGINAL
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import turn_start
from ctxedit.core.trims import Occasion, TrimReason
from ctxedit.phrases import Phrase
from ctxedit.router.cache import Cache, CacheVerdict
from ctxedit.router.choice import Why
from ctxedit.router.runs import Run
from ctxedit.service import finding, routing, suggestions
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.results import Effect
from ctxedit.service.routing import Router
from ctxedit.service.suggestions import Review

_OPENING = 120


class RoutedTurn(Struct, frozen=True):
    # Its blocks share its fate, except standing instructions, which always stay.
    refs: str
    opening: str
    tokens: int
    sent: bool
    why: Why
    reason: str
    # The prompt's words that it holds.
    words: list[str]


class Routed(Struct, frozen=True):
    """Token counts are estimates, for the earlier turns alone."""

    on: bool
    # The router works only in the gateway.
    live: bool
    budget: int
    verdict: CacheVerdict
    message: str
    full_tokens: int
    sent_tokens: int
    turns: list[RoutedTurn]


class TrimmedCall(Struct, frozen=True):
    # Of its result.
    ref: str
    tool: str
    # The file or command that the call names.
    subject: str
    reason: TrimReason
    saved_tokens: int


class Trimmed(Struct, frozen=True):
    """Token counts are estimates."""

    on: bool
    # Trimming works only in the gateway.
    live: bool
    message: str
    # Why the latest batch was made when it was.
    occasion: Occasion | None
    # In each request.
    saved_tokens: int
    calls: list[TrimmedCall]


def trimmed(editor: Editor, workspace: Workspace) -> Trimmed:
    view, calls = workspace.view, []
    depths = {view.conversation.nodes[target.node].depth for target in view.trims}
    for call, result in view.pairs_around((depths & view.shown) - view.left_out):
        if result and call.trim:
            run = Run(call.original.name, call.text, "")
            blocks = (call, result) if result.trim else (call,)
            saved = sum(tokens.of_block(block.original) - block.tokens for block in blocks)
            reason, size = call.trim.reason, view.scale.part(saved)
            calls.append(TrimmedCall(result.ref, run.name, run.subject, reason, size))
    total = sum(call.saved_tokens for call in calls)
    occasions = [batch.occasion for batch in view.batches.values() if calls]
    return Trimmed(
        on=routing.trims(view.log, editor.config.current()),
        live=workspace.effect is Effect.LIVE,
        message=Phrase("trim.saves", n=len(calls), tokens=total) if calls else Phrase("trim.none"),
        occasion=occasions[-1] if occasions else None,
        saved_tokens=total,
        calls=calls,
    )


def routed(
    editor: Editor, workspace: Workspace, prompt: str = "", *, fresh: bool = False
) -> Routed:
    """As if the router were on. `fresh`: as if the cache had expired too."""
    view, config = workspace.view, editor.config.current()
    stop = turn_start(view.prompt) if workspace.busy and view.prompt else len(view.path)
    prices, router = _cache(editor, workspace), Router()
    prices = replace(prices, is_cold=True) if fresh else prices
    can_search = routing.can_search(workspace.body)
    decision = router.decide(
        view, stop, prompt, config.router_budget, prices, can_search=can_search
    )
    left_out, choice = set(decision.left_out), decision.choice
    is_original = view.branches.active == ORIGINAL
    verdict = CacheVerdict.ORIGINAL if is_original else decision.verdict
    shared, turns = router.chooser(view, stop).shared_words(prompt), []
    for turn, wish, words in zip(choice.turns, choice.reasons, shared, strict=True):
        sent = is_original or turn not in left_out
        why = wish if wish.is_sent == sent else Why.ORIGINAL if is_original else Why.CACHED
        blocks = (block for node in view.path[slice(*turn.span)] for block in view.blocks(node))
        said = next((b.text for b in blocks if b.kind is Kind.USER and not b.removed), "")
        refs, opening = references.describe(range(*turn.span)), finding.excerpt(said, 0, _OPENING)
        reason = Phrase(f"why.{why}").lower()
        size = view.scale.part(turn.tokens)
        turns.append(RoutedTurn(refs, opening, size, sent, why, reason, words))
    return Routed(
        on=view.is_routed,
        live=workspace.effect is Effect.LIVE,
        budget=config.router_budget,
        verdict=verdict,
        message=Phrase(f"verdict.{verdict}"),
        full_tokens=sum(turn.tokens for turn in turns),
        sent_tokens=sum(turn.tokens for turn in turns if turn.sent),
        turns=turns,
    )


def suggested(editor: Editor, workspace: Workspace) -> Review:
    return suggestions.review(workspace.view, _cache(editor, workspace))


def _cache(editor: Editor, workspace: Workspace) -> Cache:
    idle = time.time() - workspace.view.conversation.active_at
    config, last = editor.config.current(), workspace.last
    price = models.price_of(last.model, config, last.upstream)
    return routing.cache_of(config, idle, workspace.body, price)
