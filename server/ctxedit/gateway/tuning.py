"""Settings for a process that is nothing but the gateway, and runs all day."""

import asyncio
import ctypes
import sys

from ctxedit.service import memory

# glibc's numbers for `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MOST_ARENAS = -1, -3, -8
_TRIM_SECONDS = 30


def tune() -> None:
    """Call it in the event loop, before any thread has started."""
    memory.collect_seldom()
    # A thread at work on a large body must hand over often: each system call gives it a turn.
    sys.setswitchinterval(0.0002)
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        # glibc hands a body's memory back at once, and the next request faults each page in again.
        libc.mallopt(_TRIM_THRESHOLD, 64 * 2**20)
        libc.mallopt(_MMAP_THRESHOLD, 16 * 2**20)
        # Or each thread would keep that much.
        libc.mallopt(_MOST_ARENAS, 1)
        _hand_back_free_memory(libc)


def _hand_back_free_memory(libc: ctypes.CDLL) -> None:
    libc.malloc_trim(0)
    asyncio.get_running_loop().call_later(_TRIM_SECONDS, _hand_back_free_memory, libc)
