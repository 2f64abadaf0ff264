"""Time `ctxedit tui` on 10,000 messages, in a real pseudo-terminal. Linux only.

    python -m benchmarks.tui

Each figure runs from a key to the text that it brings to the screen. It is the processor time of
the main thread, which a busy machine distorts less than the clock.
"""

import os
import pty
import select
import statistics
import subprocess
import tempfile
import termios
import time
from pathlib import Path

import anyio

from ctxedit.service.editor.opening import Editor
from tests.support.world import CTXEDIT, World

TURNS = 5000


async def fill(home):
    async with World.running(home) as world:
        chat = world.chat()
        for number in range(TURNS - 1):
            answer = f"Answer {number}: it backs off, then tries again up to five times.\n" * 8
            chat.history.append(chat.wire.user(f"What does worker_{number}.py do on a retry?"))
            chat.history.append({"role": "assistant", "content": answer})
        await chat.say("And the last one?", "Finished.")
        await world.settle()
    async with Editor.at(home) as editor:
        await editor.search_all("indexed")


def measure(home):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    env = os.environ | {"CTXEDIT_HOME": str(home), "LC_ALL": "C.UTF-8", "TERM": "xterm-256color"}
    app = subprocess.Popen([*CTXEDIT, "tui"], stdin=theirs, stdout=theirs, stderr=theirs, env=env)

    def spent():
        return int(Path(f"/proc/{app.pid}/schedstat").read_bytes().split()[0]) / 1e6

    def until(keys, text):
        start, seen, deadline = spent(), b"", time.monotonic() + 60
        os.write(ours, keys.encode())
        while text.encode() not in seen:
            assert time.monotonic() < deadline, f"{text!r} did not appear"
            seen += os.read(ours, 1 << 16) if select.select([ours], [], [], 1)[0] else b""
        return spent() - start

    try:
        yield "first paint, from the command", until("", "Finished.")
        yield "the gauge, after that", until("", "window unknown")
        turns = range(TURNS - 10, TURNS - 60, -1)
        until("k" * 29, f"Turn {TURNS - 9:,}")
        yield "a line up", statistics.median(until("kkk", f"Turn {n:,}") / 3 for n in turns)
        yield "jump to the start", until("g", "Answer 1:")
        until("/", "quoted phrase")
        yield "search, one match", until("worker_4321.py\r", "1 of 1")
        until("/", "this chat, all")
        yield "search, 4,999 matches", until("backs\r", "of 4,999")
        yield "preview of an exclude", until("x", "tokens a request")
    finally:
        app.kill()
        app.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(fill, Path(folder))
        for name, milliseconds in measure(Path(folder)):
            print(f"{name:32}{milliseconds:6.0f} ms")
