"""A request as the gateway hands it over."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctxedit.dialects.base import Dialect, Purpose

# Work on a body of this size is done in a thread, so that other chats do not wait for it.
LARGE_BYTES = 2 * 2**20


@dataclass(frozen=True)
class Incoming:
    dialect: Dialect
    purpose: Purpose
    upstream: str
    path: str
    headers: Mapping[str, str]
    # Decompressed.
    body: bytes
