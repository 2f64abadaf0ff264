"""A branch's skills and tools, applied to a request that has been projected.

A skill's entry in the host's list, and its instructions once loaded, are all that changes in a
text. An added skill goes in whole before the first user message: the host could not load it.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from ctxedit.core import notes
from ctxedit.core.edits import Override
from ctxedit.core.messages import Block, Kind, Message, Role, digest
from ctxedit.dialects import extras, toolset, wire
from ctxedit.dialects.base import Request
from ctxedit.hosts import catalog


def prefix_hash_of(overrides: Collection[Override]) -> int:
    """Signed reasoning is bound to skills and tools too; see `core.reasoning`."""
    return digest(*sorted(map(repr, overrides))) if overrides else 0


def in_messages(messages: Sequence[Message], overrides: Collection[Override]) -> list[Message]:
    """The same messages, one for one, with the branch's skills."""
    skills, tools = _of_the_host(overrides)
    changed = [_rewritten(message, skills, tools) for message in messages]
    first = next((i for i, message in enumerate(changed) if message.role is Role.USER), None)
    if first is not None:
        added = [Block(Kind.USER, _in_full(each)) for each in overrides if each.added]
        changed[first] = changed[first].with_blocks([*added, *changed[first].blocks])
    return changed


def applied(request: Request, overrides: Collection[Override]) -> bytes:
    skills, tools = _of_the_host(overrides)
    items = list(map(request.dialect.bytes_of, in_messages(request.messages, overrides)))
    relisted = partial(_relisted, skills=skills, tools=tools)
    fields = {
        name: new
        for name in extras.SYSTEM_FIELDS
        if (new := wire.map_strings(old := request.field(name), relisted)) != old
    }
    if tools:
        items, changed = toolset.without(request, items, tools)
        fields |= changed
    return request.rebuilt(items, fields)


def _of_the_host(overrides: Collection[Override]) -> tuple[dict[str, Override], set[str]]:
    """Its skills that are changed, by name, and its tools that are switched off."""
    skills = {each.name: each for each in overrides if each.kind == "skill" and not each.added}
    return skills, {each.name for each in overrides if each.kind == "tool"}


def _in_full(skill: Override) -> str:
    return catalog.skill_text(
        skill.name, "\n\n".join(filter(None, [skill.description, skill.text]))
    )


def _rewritten(message: Message, skills: Mapping[str, Override], tools: Collection[str]) -> Message:
    def text_of(block: Block) -> str:
        skill = skills.get(catalog.skill_loaded(block)) if skills else None
        if skill and (skill.off or skill.text):
            return catalog.reloaded(block.text, skill.name, skill.text or notes.SKILL_OFF)
        return _relisted(block.text, skills, tools) if block.kind is Kind.STANDING else block.text

    if message.role is Role.ASSISTANT:
        return message
    return message.with_blocks(block.with_text(text_of(block)) for block in message.blocks)


def _relisted(text: str, skills: Mapping[str, Override], tools: Collection[str]) -> str:
    for skill in skills.values():
        if skill.off or skill.description:
            text = catalog.relisted(text, skill.name, skill.description)
    return catalog.without_deferred(text, tools) if tools else text
