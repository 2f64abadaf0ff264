"""The time to route one prompt of a 1,000-message conversation, and to hold that choice."""

import json
import statistics
import time

from benchmarks.coding_agent import Kind, session
from ctxedit.config import Config
from ctxedit.core.conversation import Conversation
from ctxedit.core.nodes import Placed
from ctxedit.dialects import DIALECTS
from ctxedit.dialects.reader import RequestReader
from ctxedit.service.projecting import Projector
from ctxedit.service.routing import Router
from ctxedit.service.view import ConversationView

MESSAGES = 1000
KINDS = {"Tool-heavy": Kind(130, 4), "No tools": Kind(540, 0)}
# With no cache to keep, every prompt gets a new choice.
ON, OFF = Config(router_enabled=True, cache_minutes=0), Config()


def timed(times, name, function, *arguments):
    began = time.process_time()
    result = function(*arguments)
    times.setdefault(name, []).append(1000 * (time.process_time() - began))
    return result


def measure(kind):
    conversation, reader, items, path, times = Conversation("timed"), RequestReader(), [], [], {}
    router, project, idle = Router(), Projector(conversation), Router()
    for added in session(kind, seed=0):
        items += [json.dumps({"role": role, "content": c}).encode() for role, c in added]
        if len(items) < MESSAGES or not (path or isinstance(added[-1][1], str)):
            continue
        request = reader.read(DIALECTS["anthropic"], b'{"messages":[%s]}' % b",".join(items))
        stage = "Choose" if request.messages[-1].is_prompt else "Hold"
        stage = stage if path else "Index, once"
        for message in request.messages[len(path) :]:
            path.append(conversation.add(path[-1] if path else None, message))
        chat, placed = (
            ConversationView.of(conversation, path.copy()),
            Placed(request.messages, path),
        )
        if route := timed(times, stage, router.route, chat, request, ON, 0):
            conversation.add_route(route)
        routed = chat.with_route(route)
        timed(times, f"Project after: {stage.lower()}", project, routed, request, placed)
        timed(times, "Router off", idle.route, chat, request, OFF, 0)
    return times


if __name__ == "__main__":
    print(f"Processor time in ms, from {MESSAGES:,} messages on.\n")
    print("| Conversation | Step | Requests | Median | Slowest |\n|---|---|---|---|---|")
    for title, kind in KINDS.items():
        for step, ms in sorted(measure(kind).items()):
            print(f"| {title} | {step} | {len(ms)} | {statistics.median(ms):.2f} | {max(ms):.2f} |")
