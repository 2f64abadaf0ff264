"""The gateway beside a direct call, a bare aiohttp relay and its peers, taking turns in one run."""

import argparse
import asyncio
import contextlib
import re
import statistics
import time

import aiohttp

from benchmarks import harness, peers
from benchmarks.servers import CHUNKS
from benchmarks.workload import ToolLoop, Workload

# For each size: how many chats, and how many timed turns in each.
ROUNDS = {50: (10, 10), 1_000: (1, 100), 10_000: (1, 20)}
# Headroom refuses more, so the longest chat starts just below this and grows up to it.
MOST_MESSAGES = 10_000
WARM_UP = 5
STREAMS, STREAM_ROUNDS = 64, 3
TABLES = ("first-byte", "streams", "trimming")
EDITED = "ctxedit, edits"
TRIMMED = "ctxedit, trimming on"
LOOP_MESSAGES, LOOP_STEPS = 1000, 100


async def first_bytes(session, hops, size):
    times = {name: [] for name in hops}
    chats, turns = ROUNDS[size]
    start = min(size, MOST_MESSAGES - 2 * (WARM_UP + turns) - 10)
    for number in range(chats):
        workloads = {name: Workload(start, f"{size}/{number}") for name in hops}
        for name, hop in hops.items():
            await harness.ask(session, hop, workloads[name])
        await harness.make_edits(session, hops[EDITED], size)
        for turn in range(WARM_UP + turns):
            for name, hop in hops.items():
                elapsed = await harness.ask(session, hop, workloads[name], pause=0.01 + size / 1e5)
                times[name] += [elapsed] * (turn >= WARM_UP)
    return times


async def chunk_delays(session, hop):
    delays = []
    async with harness.post(session, hop, Workload(50, "", model="paced").next_body()) as response:
        async for chunk in response.content.iter_any():
            now = time.perf_counter()
            delays += [(now - float(at)) * 1000 for at in re.findall(rb" at ([\d.]+)", chunk)]
    assert len(delays) == CHUNKS
    return delays


async def chunks_a_second(session, hop, round_number):
    async def converse(chat):
        for _ in range(3):
            await harness.ask(session, hop, chat, pause=0)

    chats = [Workload(50, f"stream{round_number}/{n}", model="burst") for n in range(STREAMS)]
    began = time.perf_counter()
    await asyncio.gather(*map(converse, chats))
    return STREAMS * 3 * CHUNKS / (time.perf_counter() - began)


def added(times, name):
    """Median and p99, less the direct call's median, and the multiple of what the relay adds."""
    direct, relay, own = (statistics.median(times[n]) for n in ("direct", "bare relay", name))
    if name == "direct":
        return f"({own:.2f} in all)"
    multiple = (own - direct) / (relay - direct)
    return f"{own - direct:.2f} / {harness.p99(times[name]) - direct:.1f} ({multiple:.2f}x)"


async def print_first_bytes(session, hops, sizes):
    times = [await first_bytes(session, hops, size) for size in sizes]
    harness.print_table(
        "Added time to first byte in ms: median / p99 (median against the bare relay's)",
        ["", *(f"{size:,} messages" for size in sizes)],
        [[name, *(added(of_size, name) for of_size in times)] for name in hops],
    )


async def print_streams(session, hops):
    """The hops take turns, and each has the median of its rounds."""
    delays = {name: await chunk_delays(session, hop) for name, hop in hops.items()}
    rates = {name: [] for name in hops}
    for round_number in range(STREAM_ROUNDS):
        for name, hop in hops.items():
            rates[name].append(await chunks_a_second(session, hop, round_number))
            if hop.home:
                await hop.flush(session)
    rate = {name: statistics.median(each) for name, each in rates.items()}
    harness.print_table(
        "Streaming (against the bare relay), and memory over the whole run",
        ["", "Delay of a chunk, ms", f"Chunks/s, {STREAMS} streams", "Peak memory, MB"],
        [
            [
                name,
                f"{statistics.median(delays[name]):.2f}",
                f"{rate[name]:,.0f} ({rate[name] / rate['bare relay']:.0%})",
                f"{hop.megabytes():.0f}",
            ]
            for name, hop in hops.items()
        ],
    )


async def print_tool_loop(session, hops):
    chats = {name: ToolLoop(LOOP_MESSAGES, "loop") for name in hops}

    async def steps(count):
        times = {name: [] for name in hops}
        for _ in range(count):
            for name, hop in hops.items():
                times[name].append(await harness.ask(session, hop, chats[name], pause=0.02))
        await hops[TRIMMED].flush(session)
        return times, *await harness.trimming_in(hops[TRIMMED])

    _, before, _ = await steps(WARM_UP)
    times, after, share = await steps(LOOP_STEPS)
    # A quick answer counts only if trimming was at work.
    assert after > before
    harness.print_table(
        f"Added time to first byte in a tool loop. Trimming made {after - before} batches in its"
        f" {LOOP_STEPS} steps, and sent {share:.0%} of the last request",
        ["", f"{LOOP_MESSAGES:,} messages"],
        [[name, added(times, name)] for name in hops],
    )


async def main(tables, sizes, with_peers):
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        provider = start(harness.server("benchmarks.servers", "provider"))
        plain = {
            "direct": provider,
            "bare relay": start(harness.server("benchmarks.servers", "relay", provider.url)),
            "ctxedit, no edits": start(harness.gateway(provider)),
        }
        hops = plain | {EDITED: start(harness.gateway(provider))}
        if with_peers:
            hops["LiteLLM"] = start(peers.litellm(provider))
            hops["Headroom"] = start(peers.headroom(provider))
        async with aiohttp.ClientSession() as session:
            if "first-byte" in tables:
                await print_first_bytes(session, hops, sizes)
            if "streams" in tables:
                await print_streams(session, hops)
            if "trimming" in tables:
                trimmed = start(harness.gateway(provider, "[trim]\nenabled = true\n"))
                await print_tool_loop(session, plain | {TRIMMED: trimmed})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--sizes", type=int, nargs="+", choices=ROUNDS, default=list(ROUNDS))
    parser.add_argument("--no-peers", action="store_true", help="leave out LiteLLM and Headroom")
    options = parser.parse_args()
    asyncio.run(main(options.only, options.sizes, not options.no_peers))
