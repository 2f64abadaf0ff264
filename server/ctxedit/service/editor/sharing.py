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


class _File(_Label):
    sha256: str
    snapshot: Snapshot


def write(snapshot: Snapshot) -> bytes:
    portable = structs.replace(snapshot, path=_without_secrets(snapshot.path))
    file = _File(FORMAT, VERSION, _checksum(portable), portable)
    return msgspec.json.format(msgspec.json.encode(file)) + b"\n"


def read(text: str, source: str) -> Snapshot:
    """`source` is what to call the file in a refusal."""

    def refusal(cause: str, step: str = "Export it again.") -> Refusal:
        return Refusal(Reason.INVALID_ARGUMENTS, f"{source} {cause}. {step}")

    foreign = refusal("is not a ctxedit snapshot", "`ctxedit snapshot export` writes one.")
    try:
        if FORMAT not in text:
            raise foreign
        label = msgspec.json.decode(text, type=_Label)
        if label.format != FORMAT:
            raise foreign
        if label.version > VERSION:
            cause = f"has format version {label.version}, and this ctxedit reads up to {VERSION}"
            raise refusal(cause, "Upgrade ctxedit.")
        file = msgspec.json.decode(text, type=_File)
        if file.sha256 != _checksum(file.snapshot):
            raise ValueError("it was changed after it was exported")
        _require_usable(file.snapshot)
    except (ValueError, RecursionError, TooManyMessages) as error:
        raise refusal(f"is damaged ({error})") from None
    return file.snapshot


def _require_usable(snapshot: Snapshot) -> None:
    routed = dialects.route(snapshot.path) if _PATH.fullmatch(snapshot.path) else None
    if routed is None or (routed[0].name, routed[1]) != (snapshot.dialect, Purpose.CHAT):
        raise ValueError("its path is not that of a chat request in its dialect")
    if RequestReader().read(routed[0], snapshot.body.encode()) is None:
        raise ValueError("its body is not a request in its dialect")
    headers = snapshot.headers
    is_plain = all(map(_HEADER_VALUE.fullmatch, headers.values()))
    if headers != settings.feature_headers(headers) or not is_plain:
        raise ValueError("it has a header that ctxedit does not send")
    if not (0 <= snapshot.made_at < 2**34 and 0 <= snapshot.tokens < 2**32):
        raise ValueError("its date or size is impossible")


def _checksum(snapshot: Snapshot) -> str:
    return hashlib.sha256(msgspec.json.encode(snapshot, order="sorted")).hexdigest()


def _without_secrets(path: str) -> str:
    """Some proxies take a key as a part of the path. Only what follows that part is exported."""
    *segments, last = path.split("/")[1:]
    odd = [
        index
        for index, (before, segment) in enumerate(pairwise(["", *segments]))
        if before not in _BEFORE_A_NAME and not _PLAIN_SEGMENT.fullmatch(segment)
    ]
    return "/".join(["", *segments[max(odd, default=-1) + 1 :], last])
