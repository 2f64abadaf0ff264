"""Billed input of recorded agent sessions: with ctxedit's policies, and with other methods.

Each request goes through the gateway's own routing and projection, and is then billed by a model of
a provider's cache that knows nothing of either. The agent does what it did in the recording,
whatever it is sent. So this measures cost, and not the quality of answers.
"""

import argparse
import json
from functools import partial

from benchmarks import baselines, recordings
from benchmarks.recordings import CACHE_SECONDS, PREAMBLES, PromptCache
from ctxedit.config import Config
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Actor
from ctxedit.core.nodes import Placed
from ctxedit.dialects import DIALECTS
from ctxedit.dialects.reader import RequestReader
from ctxedit.service import commands, planning, policy, routing, suggestions
from ctxedit.service.projecting import Projector
from ctxedit.service.view import ConversationView

LONG_TOKENS = 60_000


class Gateway:
    """The gateway's part with no I/O, so that it can be told how long each pause was."""

    def __init__(self, _recording, preamble, *, tidies=False, **settings):
        """`tidies`: as if `ctxedit suggest --apply` were run before each prompt."""
        self.config, self.tidies = Config(**settings), tidies
        self.fields = {"system": "Do. " * preamble, "tools": [{"name": "search_context"}]}
        self.conversation, self.reader, self.path = Conversation("cost"), RequestReader(), []
        self.project, self.router = Projector(self.conversation), routing.Router()

    def __call__(self, history, pause):
        body = json.dumps(self.fields | {"messages": history}).encode()
        request, path = self.reader.read(DIALECTS["anthropic"], body), self.path
        numbered = [message for message in request.messages if message.numbered]
        for message in numbered[len(path) :]:
            path.append(self.conversation.add(path[-1] if path else None, message))
        if self.tidies and path[-1].message.is_prompt:
            self.tidy(routing.cache_of(self.config, pause))
        view = ConversationView.of(self.conversation, path.copy())
        if route := self.router.route(view, request, self.config, pause):
            self.conversation.add_route(route)
        sent = self.project(view.with_route(route), request, Placed(numbered, path.copy()))
        return json.loads(sent.body)["messages"] if sent.body else history

    def tidy(self, prices):
        view = ConversationView.of(self.conversation, self.path.copy())
        if suggestions.review(view, prices).pays:
            plan = planning.plan(view, commands.Tidy(), policy.EDITOR)
            edit = plan.edit(view, policy.EDITOR, f"tidy{len(self.path)}", Actor.USER)
            self.conversation.add_edit(edit)


POLICIES = {
    "Trimming": partial(Gateway, trim_enabled=True),
    "The router": partial(Gateway, router_enabled=True),
    "Suggestions": partial(Gateway, tidies=True),
    "Masking": baselines.masking,
    "Masking in batches": partial(baselines.masking, batch=30_000),
    "Foresight": baselines.foresight,
}


def outcomes(sessions, make_policy):
    """With the recorded pauses. Each has two bills: by any prefix, and by Anthropic's markers."""
    found = {}
    for name, recording in sessions.items():
        preamble = PREAMBLES[name.partition("-")[0]]
        cache = partial(PromptCache, preamble, CACHE_SECONDS)
        caches = [cache(), cache(by_markers=True)]
        found[name] = recordings.replay(recording, make_policy(recording, preamble), caches)
    return found


def row(own, plain):
    """Both list the same sessions."""
    cells = []
    for cache in range(2):
        bills = [(a.bills[cache], b.bills[cache]) for a, b in zip(own, plain, strict=True)]
        share = sum(a for a, _ in bills) / sum(b for _, b in bills)
        cells.append(f"{share:.0%} ({max(a / b for a, b in bills):.0%})")
    peak = sum(each.peak for each in own) / sum(each.peak for each in plain)
    misses = sum(each.misses for each in own) / sum(each.steps for each in own)
    return " | ".join([*cells, f"{peak:.0%}", f"{misses:.1%}"])


def main(path, titles):
    sessions = recordings.load(path)
    plain = outcomes(sessions, baselines.nothing)
    measured = {title: outcomes(sessions, POLICIES[title]) for title in titles}
    long = [name for name in sessions if plain[name].peak >= LONG_TOKENS]
    for kind, names in (("long", long), ("short", [n for n in sessions if n not in long])):
        if names:
            print(f"\n| {len(names)} {kind} sessions | Cost (worst) | By markers | Peak | Misses |")
            print("|---|---|---|---|---|")
        for title, own in measured.items() if names else ():
            print(f"| {title} | {row([own[n] for n in names], [plain[n] for n in names])} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", help="a ZIP file of recordings; see benchmarks/recordings.py")
    parser.add_argument("--only", choices=POLICIES, action="append", help="default: every policy")
    options = parser.parse_args()
    main(options.sessions, options.only or POLICIES)
