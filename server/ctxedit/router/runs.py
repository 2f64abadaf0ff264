"""A finished tool call, and what it did. Hosts name their tools freely, so this goes by shape."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from ctxedit.core.messages import canonical_json

_READER = re.compile(r"(?:^|[_.-])(?:read|view|cat|open|(?:read|view|get|open)_?(?:text_)?file)$")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_file", "filename", "file")
_PRINTS = re.compile(
    r"\s*(?:(cat)|nl|head|tail|sed -n)(?: +(?:-\w+|\d+|'?[\d,$]+p'?))* +([\w./~-]+)\s*"
)
_FAILURE = re.compile(
    r"""\A\W{0,4}(?:tool_use_error|error\b(?!["']?:\s*(?:null|false))|fatal:|traceback \(most)"""
    r"""|^\W{0,4}(?:exit[ _]code|process exited with code|command exited with code)\W{1,3}[1-9]""",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = 200
_WRITER = re.compile(r"write|edit|replace|create|insert", re.IGNORECASE)
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Run:
    """A finished call, as the model receives it."""

    name: str
    arguments: str
    output: str
    # How many replies the model has begun since.
    age: int = 0

    @cached_property
    def has_failed(self) -> bool:
        return bool(_FAILURE.search(self.output[:_OPENING]))

    @cached_property
    def values(self) -> dict[str, object]:
        try:
            parsed = json.loads(self.arguments)
        except (ValueError, RecursionError):
            parsed = None
        return parsed if isinstance(parsed, dict) else {"input": self.arguments}

    @cached_property
    def path(self) -> str:
        return next((str(self.values[key]) for key in _PATH_KEYS if key in self.values), "")

    @cached_property
    def command(self) -> str:
        command = self.values.get("command") or self.values.get("cmd") or ""
        return str(command[-1] if isinstance(command, list) else command)

    @property
    def subject(self) -> str:
        """What to call it by, beside its tool's name."""
        return (self.path or self.changed_file or self.command)[:200]

    @cached_property
    def reading(self) -> tuple[str, str] | None:
        """The file that it reads, and which part: nothing for the whole."""
        if self.path and (_READER.search(self.name.lower()) or self.command == "view"):
            is_whole = self.values.keys() <= {*_PATH_KEYS, "command"}
            return self.path, "" if is_whole else canonical_json(self.arguments)
        if printed := _PRINTS.fullmatch(self.command):
            folder = self.values.get("workdir", "")
            path = f"{folder}/{printed[2]}" if folder else printed[2]
            return path, "" if printed[1] else self.command
        return None

    @cached_property
    def changed_file(self) -> str:
        """The file that it writes or edits. Of a patch, the first."""
        if self.path and not self.reading and _WRITER.search(self.name):
            return self.path
        patched = _PATCHED.search(str(self.values.get("input") or self.command))
        return patched[1] if patched else ""

    @property
    def file(self) -> str:
        """The file that it changes or reads."""
        return self.changed_file or (self.reading[0] if self.reading else "")

    @property
    def replaced(self) -> list[str]:
        """The names of an edit's arguments that hold the text which it took out."""
        return [key for key in self.values if key.startswith("old")] if self.changed_file else []

    def supersedes(self, earlier: "Run") -> bool:
        """Whether it reads again all that an earlier call read of a file."""
        if not (self.reading and earlier.reading and self.reading[0] == earlier.reading[0]):
            return False
        # Some hosts answer a second read with "unchanged", and cut a long file short.
        if self.has_failed or 2 * len(self.output) < len(earlier.output):
            return False
        if self.reading == earlier.reading:
            return True
        return set(earlier.output.splitlines()) <= set(self.output.splitlines())
