"""How hosts tell the model about skills, commands, deferred tools and permissions.

The inspector reads these, and a branch can change only the skills that the inspector lists.
"""

import html
import json
import re
from collections.abc import Collection, Iterator

from ctxedit.core.messages import Block, Kind
from ctxedit.hosts.registry import INSTRUCTION_FILE, QUIRKS

_SKILL_LISTS = re.compile("|".join(QUIRKS.skill_lists), re.DOTALL)
_TAGGED_SKILL = re.compile(r"<name>(.*?)</name>\s*<description>(.*?)</description>", re.DOTALL)
_LISTED = re.compile(r"^- ([\w.:/-]+?)(?::(?: +(.*))?)?$", re.MULTILINE)
_LOADED_SKILL = re.compile("|".join(rf"\s*{pattern}" for pattern in QUIRKS.loaded_skills))
_SKILL_END = re.compile(r"</(?:skill|skill_content|activated_skill)>")
_SKILL_ARGUMENTS = "\n\nARGUMENTS: "
_SKILL_TOOLS = ("skill", "activate_skill")
_DEFERRED_NAMES = re.compile(r"The following deferred tools are[^\n]*\n((?:[\w.-]+(?:\n|\Z))+)")
_DEFERRED_NAMESPACES = re.compile(r"Deferred tool namespaces:\n((?:- [^\n]*\n)+)")
_COMMAND = re.compile("|".join(QUIRKS.commands))
_PERMISSIONS = re.compile(
    r"<(permissions instructions|permission_profile|approval_policy|sandbox_mode|network_access)"
    r"[ >].*?</\1>"
    r"|^#{1,3} ([^\n]*(?:[Pp]ermission|[Aa]pproval|[Ss]andbox|Safety Rules)[^\n]*)\n"
    r".*?(?=^#{1,3} |\Z)",
    re.DOTALL | re.MULTILINE,
)
# What Claude Code gives the provider's own review of an action.
_SAFEGUARDS = ("permission_mode", "rules", "auto_mode", "trusted_directories")
_INSTRUCTION_PATH = re.compile(rf"[^\s\"'<>]*{INSTRUCTION_FILE}")
_FILES_IN_SYSTEM = [re.compile(each, re.DOTALL | re.MULTILINE) for each in QUIRKS.instruction_files]


def instruction_files(text: str) -> list[tuple[str, str]]:
    """The path and the text of each file, such as AGENTS.md, that a system prompt holds."""
    found = (each for pattern in _FILES_IN_SYSTEM for each in pattern.findall(text))
    return [(path, body.strip()) for path, body in found]


def skill_lists(text: str) -> list[str]:
    return _SKILL_LISTS.findall(text) if "skills" in text else []


def skills_listed(listing: str) -> list[tuple[str, str]]:
    """Names and descriptions."""
    if tagged := _TAGGED_SKILL.findall(listing):
        return [(html.unescape(name), html.unescape(about)) for name, about in tagged]
    return _LISTED.findall(listing.rpartition("### Available skills")[2].partition("\n### ")[0])


def skill_loaded(block: Block) -> str:
    """The name of the skill whose instructions a block holds, if it does."""
    found = block.kind is not Kind.ANSWER and _LOADED_SKILL.match(block.text)
    return found[found.lastindex or 0].strip() if found else ""


def is_skill_tool(name: str) -> bool:
    return name.lower() in _SKILL_TOOLS


def deferred_tools(text: str) -> Iterator[tuple[str, str]]:
    """Tools that are only named, with a description where there is one."""
    for names in _DEFERRED_NAMES.findall(text):
        yield from ((name, "") for name in names.split())
    for listing in _DEFERRED_NAMESPACES.findall(text):
        yield from _LISTED.findall(listing)


def command_run(text: str) -> str:
    found = _COMMAND.search(text[:1000])
    return found[found.lastindex or 0].strip() if found else ""


def is_command_output(text: str) -> bool:
    return text[:200].lstrip().startswith(QUIRKS.command_outputs)


def permissions(text: str) -> Iterator[tuple[str, str]]:
    """The passages that state what the model may do, each with its title."""
    for found in _PERMISSIONS.finditer(text):
        yield found[1] or found[2], found[0].strip()


def safeguards(field: object) -> Iterator[tuple[str, str]]:
    for guard in field if isinstance(field, list) else []:
        context = guard.get("classifier_context") if isinstance(guard, dict) else None
        if isinstance(context, dict):
            stated = {key: context[key] for key in _SAFEGUARDS if key in context}
            yield str(guard.get("type")), json.dumps(stated, indent=2, ensure_ascii=False)


def title_of(text: str) -> str:
    """The instruction file that a text comes from, or else its first words."""
    opening = text[:600]
    if named := _INSTRUCTION_PATH.search(opening):
        return named[0]
    lines = (line.strip("# \t") for line in opening.replace("<system-reminder>", "").splitlines())
    return next(filter(None, lines), "")[:80]


def asks_for_summary(block: Block) -> bool:
    return QUIRKS.whole_texts.get(block.text.strip()) is Kind.SUMMARY


def relisted(text: str, name: str, description: str) -> str:
    """A text with another description for one skill in its lists; with none, without the skill."""
    tagged = re.compile(
        rf"([ \t]*<skill>\s*<name>{re.escape(html.escape(name))}</name>\s*<description>).*?"
        r"(</description>.*?</skill>\n?)",
        re.DOTALL,
    )
    # A description runs on to the next entry, and Codex ends it with the skill's file.
    listed = re.compile(
        rf"(\n- {re.escape(name)})(?::(?=\s|\Z).*?)??( \(file: [^\n]*\))?"
        r"(?=\n- [\w.:/-]+(?::\s|:?$)|\n\n|\n#|\n?</[\w-]+>\Z|\n?\Z)",
        re.DOTALL | re.MULTILINE,
    )

    def in_tags(entry: re.Match[str]) -> str:
        return description and entry[1] + html.escape(description, quote=False) + entry[2]

    def in_lines(entry: re.Match[str]) -> str:
        return description and f"{entry[1]}: {' '.join(description.split())}{entry[2] or ''}"

    for listing in skill_lists(text):
        head, heading, entries = listing.rpartition("### Available skills")
        changed = head + heading + listed.sub(in_lines, tagged.sub(in_tags, entries), count=1)
        text = text.replace(listing, changed)
    return text


def skill_text(name: str, instructions: str) -> str:
    return f'<skill name="{name}">\n{instructions}\n</skill>'


def reloaded(text: str, name: str, instructions: str) -> str:
    """A loaded skill with other instructions. Its folder, and the user's words after it, stay."""
    if text.lstrip().startswith("<"):
        ends = list(_SKILL_END.finditer(text))
        return skill_text(name, instructions) + (text[ends[-1].end() :] if ends else "")
    folder, words = text.lstrip().partition("\n")[0], text.rfind(_SKILL_ARGUMENTS)
    return f"{folder}\n\n{instructions}{text[words:] if words >= 0 else ''}"


def without_deferred(text: str, names: Collection[str]) -> str:
    def prune(found: re.Match[str]) -> str:
        kept = (line for line in found[1].splitlines(keepends=True) if line.strip() not in names)
        return found[0].removesuffix(found[1]) + "".join(kept)

    return _DEFERRED_NAMES.sub(prune, text)
