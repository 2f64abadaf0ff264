"""Starting the servers, and asking them. Memory is read from /proc, so that needs Linux."""

import asyncio
import contextlib
import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

from ctxedit.service import commands
from ctxedit.service.editor.opening import Editor
from ctxedit.store import requests

KEY = f"sk-{secrets.token_hex(32)}"
HEADERS = {
    "content-type": "application/json",
    "anthropic-version": "2023-06-01",
    "x-api-key": KEY,
}

# aiohttp's client warns of every body over a megabyte.
warnings.simplefilter("ignore", ResourceWarning)


@dataclass
class Hop:
    url: str
    pid: int
    # A ctxedit gateway's state folder.
    home: Path | None = None

    def megabytes(self, field="VmHWM"):
        """The peak resident size, or with `VmRSS` the present one."""
        status = Path(f"/proc/{self.pid}/status")
        text = status.read_text(encoding="utf-8") if status.exists() else f"{field}: nan"
        return float(re.search(rf"{field}:\s*(\w+)", text)[1]) / 1024

    async def flush(self, session):
        await session.post(f"{self.url.rpartition('/')[0]}/_ctxedit/flush", raise_for_status=True)


@contextlib.contextmanager
def server(*arguments, **env):
    command = [sys.executable, "-W", "ignore", "-m", *arguments]
    with subprocess.Popen(
        command, env=os.environ | env, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            yield Hop(process.stdout.readline().split()[-1], process.pid)
        finally:
            process.kill()


@contextlib.contextmanager
def gateway(provider, settings=""):
    with tempfile.TemporaryDirectory() as home:
        config = f'[upstreams]\nb = "{provider.url}"\n{settings}'
        Path(home, "config.toml").write_text(config, "utf-8")
        with server("ctxedit", "gateway", "--port", "0", CTXEDIT_HOME=home) as hop:
            yield Hop(f"{hop.url}/b", hop.pid, Path(home))


def post(session, hop, body, headers=HEADERS):
    return session.post(f"{hop.url}/v1/messages", data=body, headers=headers, raise_for_status=True)


async def ask(session, hop, chat, pause=0.01):
    """One turn. Returns the milliseconds to the first byte of the body."""
    body, block = chat.next_body(), chat.answer_with()
    headers = HEADERS | {"x-answer-with": json.dumps(block)} if block else HEADERS
    began = time.perf_counter()
    async with post(session, hop, body, headers) as response:
        first = await response.content.readany()
        elapsed = time.perf_counter() - began
        chat.answered(first + await response.read())
    # A host never sends its next request at once, and a proxy may do its bookkeeping meanwhile.
    await asyncio.sleep(pause)
    return elapsed * 1000


async def make_edits(session, hop, size):
    """Up to 100 edits, spread over the latest chat: half exclude a call, half reword an answer."""
    await hop.flush(session)
    turns = range(0, size // 4, max(1, size // 400))[:100]
    async with Editor.at(hop.home) as editor:
        for number, turn in enumerate(turns):
            exclude = commands.Exclude((f"m{4 * turn + 3}",))
            reword = commands.Reword(f"m{4 * turn + 4}", "Ok.")
            await editor.apply("", reword if number % 2 else exclude)


async def require_removed(hop, text):
    """A quick answer counts only if the edits held in the latest chat's latest request."""
    async with Editor.at(hop.home) as editor:
        [listed] = await editor.conversations(1)
        latest = await requests.latest(editor.database, listed.id)
    quoted = json.dumps(text).encode()
    assert quoted in latest.received
    assert quoted not in latest.sent


async def trimming_in(hop):
    """How many batches the latest chat has had, and the share of its latest request that went."""
    async with Editor.at(hop.home) as editor:
        [listed] = await editor.conversations(1)
        latest = await requests.latest(editor.database, listed.id)
        sql = "SELECT count(*) FROM routes WHERE conversation = ?"
        [batches] = await editor.database.column(sql, (listed.id,))
    return batches, len(latest.sent or latest.received) / len(latest.received)


def p99(values):
    return statistics.quantiles(values, n=100, method="inclusive")[-1]


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |", flush=True)
