"""The tool and the file that a call is about. Hosts name tools freely, so this goes by shape."""

import json
import ntpath
import posixpath
import re

from ctxedit.core.messages import Block
from ctxedit.router.runs import Run

# In a patch, whether that is the whole argument or a string inside one.
_PATCHED = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?:$|\\n)", re.MULTILINE)
# Some hosts have the model call its tools from a script.
_SCRIPT_RUNNERS = ("exec", "codemode")
_INNER_CALL = re.compile(r"\btools\.(\w+)\(")
_INNER_ARGUMENT = re.compile(r"""\b(\w+)\\?["']?:\s*\\?["'`]((?:[^"`\\\n]|\\\\)*?)\\?["`]""")


def subject(call: Block, cwd: str) -> tuple[str, str]:
    """The tool, and the one file that it reads or changes, if that is plain to see."""
    name, arguments = call.name, call.text
    if name in _SCRIPT_RUNNERS and len(inner := _INNER_CALL.findall(arguments)) == 1:
        name, arguments = inner[0], json.dumps(dict(_INNER_ARGUMENT.findall(arguments)))
    run = Run(name, arguments, "")
    if "patch" in name and (patched := set(_PATCHED.findall(call.text))):
        path = patched.pop() if len(patched) == 1 else ""
    else:
        path = run.reading[0] if run.reading else run.changed_file
    return name, path and _absolute(path, cwd)


def _absolute(path: str, cwd: str) -> str:
    """By the rules of the machine that wrote the transcript."""
    rules = ntpath if ntpath.splitdrive(cwd or path)[0] else posixpath
    return str(path if path.startswith("~") else rules.normpath(rules.join(cwd, path)))
