"""The slow path: a long edited chat whose history the host rewrites, among 2,000 stored chats.

No request has a session id. Each figure is the time to the first byte, less a direct call's.
"""

import asyncio
import json
import re
import statistics
import time

import aiohttp

from benchmarks import harness
from benchmarks.workload import Workload

STORED_CHATS = 2000
SIZES = (1000, 10_000)
RUNS = 5
# The text of the chat's first tool result, which `harness.make_edits` excludes.
EXCLUDED = 2


async def fill_store(session, hop):
    for number in range(STORED_CHATS):
        await harness.ask(session, hop, Workload(8, f"stored{number}"), pause=0)


def new_call_ids(chat):
    """Every call gets another id, and an early message is corrected."""
    salt = chat.text(1).split()[-1][2:10].encode()
    chat.items = [re.sub(rb"toolu_\w{8}", b"toolu_" + salt, item) for item in chat.items]
    chat.items[4] = json.dumps({"role": "user", "content": chat.text(30)}).encode()


def slide(chat):
    del chat.items[4:8]


async def added(session, provider, hop, chat, body):
    times = []
    for each in (provider, hop):
        began = time.perf_counter()
        async with harness.post(session, each, body) as response:
            first = await response.content.readany()
            times.append(time.perf_counter() - began)
            reply = first + await response.read()
    await hop.flush(session)
    return (times[1] - times[0]) * 1000, reply


async def turn(session, provider, hop, chat):
    elapsed, reply = await added(session, provider, hop, chat, chat.next_body())
    chat.answered(reply)
    await harness.require_removed(hop, json.loads(chat.items[EXCLUDED])["content"][0]["content"])
    return elapsed


async def side_request(session, provider, hop, chat):
    lines = (f"{(item := json.loads(raw))['role']}: {item['content']}" for raw in chat.items)
    prompt = {"role": "user", "content": "What is this about?\n" + "\n".join(lines)}
    body = json.dumps({"model": "m", "max_tokens": 100, "stream": True, "messages": [prompt]})
    return (await added(session, provider, hop, chat, body.encode()))[0]


async def measure(session, provider, hop, size):
    chat = Workload(size, f"rewritten{size}")
    for _ in range(3):
        await harness.ask(session, hop, chat)
    await harness.make_edits(session, hop, size)
    await turn(session, provider, hop, chat)
    times = {}
    for _ in range(RUNS):
        new_call_ids(chat)
        times.setdefault("New call ids throughout", []).append(
            await turn(session, provider, hop, chat)
        )
        times.setdefault("The request after that", []).append(
            await turn(session, provider, hop, chat)
        )
        slide(chat)
        times.setdefault("An early turn deleted", []).append(
            await turn(session, provider, hop, chat)
        )
    for _ in range(RUNS):
        elapsed = await side_request(session, provider, hop, chat)
        times.setdefault("The whole chat flattened", []).append(elapsed)
    return {name: statistics.median(each) for name, each in times.items()}


async def main():
    with (
        harness.server("benchmarks.servers", "provider") as provider,
        harness.gateway(provider) as hop,
    ):
        async with aiohttp.ClientSession() as session:
            await fill_store(session, hop)
            small, large = [await measure(session, provider, hop, size) for size in SIZES]
    harness.print_table(
        f"Added time to first byte in ms, among {STORED_CHATS:,} stored chats (median of {RUNS})",
        ["", *(f"{size:,} messages" for size in SIZES), "Growth"],
        [
            [name, f"{small[name]:.0f}", f"{large[name]:.0f}", f"{large[name] / small[name]:.1f}x"]
            for name in small
        ],
    )


if __name__ == "__main__":
    asyncio.run(main())
