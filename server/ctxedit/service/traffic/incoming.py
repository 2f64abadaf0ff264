"""A request as the gateway hands it over."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctxedit.dialects.base import Dialect, Purpose


@dataclass(frozen=True)
class Incoming:
    dialect: Dialect
    purpose: Purpose
    upstream: str
    path: str
    headers: Mapping[str, str]
    # Decompressed.
    body: bytes
