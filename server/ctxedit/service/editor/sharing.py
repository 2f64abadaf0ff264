"""A snapshot as one JSON file. A file may come from anyone, so all of it is checked."""

import hashlib
import re
from itertools import pairwise

import msgspec
from msgspec import Struct, structs

from ctxedit import dialects
from ctxedit.dialects import settings
from ctxedit.dialects.base import Purpose
from ctxedit.dialects.reader import RequestReader, TooManyMessages
from ctxedit.phrases import Phrase
from ctxedit.service.editor.snapshots import Snapshot
from ctxedit.service.results import Reason, Refusal

FORMAT = "ctxedit-snapshot"
VERSION = 1

_PATH = re.compile(r"(?:/[\w:@-][\w.:@-]*)+/?(?:\?alt=sse)?", re.ASCII)
# Such as `api`, `v1beta` or `openai`. Anything else before the route could be a key.
_PLAIN_SEGMENT = re.compile(r"[a-z_.-]{1,20}\d{0,2}(?:alpha|beta|internal)?\d?")
# What follows one of these is a name, in Azure's and Vertex AI's routes.
_BEFORE_A_NAME = ("deployments", "projects", "locations", "endpoints")
_HEADER_VALUE = re.compile(r"[ -~]*")


class _Label(Struct):
    format: str
    version: int


class _File(_Label, omit_defaults=True):
    sha256: str
    snapshot: Snapshot
    # Beside the snapshot, where a ctxedit that does not know it passes over it.
    next_body: str = ""
    next_sha256: str = ""


def write(snapshot: Snapshot) -> bytes:
    portable = structs.replace(snapshot, path=_without_secrets(snapshot.path), next_body="")
    following = snapshot.next_body, _next_checksum(snapshot.next_body)
    file = _File(FORMAT, VERSION, _checksum(portable), portable, *following)
    return msgspec.json.format(msgspec.json.encode(file)) + b"\n"


def read(text: str, source: str) -> Snapshot:
    """`source` is what to call the file in a refusal."""

    def refusal(id: str, **params: str | int) -> Refusal:
        return Refusal(Reason.INVALID_ARGUMENTS, Phrase(id, file=source, **params))

    try:
        label = msgspec.json.decode(text, type=_Label) if FORMAT in text else None
        if label is None or label.format != FORMAT:
            raise refusal("snapshots.foreign")
        if label.version > VERSION:
            raise refusal("snapshots.newer", version=label.version, known=VERSION)
        file = msgspec.json.decode(text, type=_File)
        is_intact = file.sha256 == _checksum(file.snapshot)
        if not is_intact or file.next_sha256 != _next_checksum(file.next_body):
            raise ValueError("it was changed after it was exported")
        snapshot = structs.replace(file.snapshot, next_body=file.next_body)
        _require_usable(snapshot)
    except (ValueError, RecursionError, TooManyMessages) as error:
        raise refusal("snapshots.damaged", cause=str(error)) from None
    return snapshot


def _require_usable(snapshot: Snapshot) -> None:
    routed = dialects.route(snapshot.path) if _PATH.fullmatch(snapshot.path) else None
    if routed is None or (routed[0].name, routed[1]) != (snapshot.dialect, Purpose.CHAT):
        raise ValueError("its path is not that of a chat request in its dialect")
    bodies = {snapshot.body, snapshot.next_body or snapshot.body}
    if any(RequestReader().read(routed[0], body.encode()) is None for body in bodies):
        raise ValueError("its body is not a request in its dialect")
    headers = snapshot.headers
    is_plain = all(map(_HEADER_VALUE.fullmatch, headers.values()))
    if headers != settings.feature_headers(headers) or not is_plain:
        raise ValueError("it has a header that ctxedit does not send")
    if not (0 <= snapshot.made_at < 2**34 and 0 <= snapshot.tokens < 2**32):
        raise ValueError("its date or size is impossible")


def _checksum(snapshot: Snapshot) -> str:
    return hashlib.sha256(msgspec.json.encode(snapshot, order="sorted")).hexdigest()


def _next_checksum(body: str) -> str:
    return body and hashlib.sha256(body.encode()).hexdigest()


def _without_secrets(path: str) -> str:
    """Some proxies take a key as a part of the path. Only what follows that part is exported."""
    *segments, last = path.split("/")[1:]
    odd = [
        index
        for index, (before, segment) in enumerate(pairwise(["", *segments]))
        if before not in _BEFORE_A_NAME and not _PLAIN_SEGMENT.fullmatch(segment)
    ]
    return "/".join(["", *segments[max(odd, default=-1) + 1 :], last])
