"""In what the arms differ. It is read from the requests themselves, wherever they came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxedit.core.messages import Role
from ctxedit.dialects import extras, settings
from ctxedit.hosts import catalog
from ctxedit.service.editor.snapshots import Snapshot

# Fields that are another factor's, or that the model never sees.
_NOT_PARAMETERS = frozenset(
    [
        "model",
        *extras.SYSTEM_FIELDS,
        "tools",
        "functions",
        "stream",
        "stream_options",
        "metadata",
        "client_metadata",
        "user",
        "safety_identifier",
        "prompt_cache_key",
        "prompt_cache_options",
        "prompt_cache_retention",
        "keep_alive",
        "store",
        "session_id",
        "sessionId",
        "user_prompt_id",
        "cache_control",
    ]
)
_ADDED_SKILL = re.compile(r'<skill name="[^"\n]+">\n.*?\n</skill>', re.DOTALL)


def differing(arms: Sequence[Snapshot]) -> list[str]:
    tools_off = {name for arm in arms for name in arm.tools_off}
    described = [_factors(arm, tools_off) for arm in arms]
    names = dict.fromkeys(name for factors in described for name in factors)
    return [n for n in names if any(f.get(n) != described[0].get(n) for f in described)]


def _factors(arm: Snapshot, tools_off: set[str]) -> dict[str, object]:
    request = arm.request()
    skills: list[str] = []

    def plain(text: str) -> str:
        """A text without its skills, which are a factor of their own."""
        for skill in [*catalog.skill_lists(text), *_ADDED_SKILL.findall(text)]:
            skills.append(skill)
            text = text.replace(skill, "")
        return catalog.without_deferred(text, tools_off).strip()

    system = [plain(text) for text in request.dialect.system_texts(request)]
    history: list[tuple[str, str]] = []
    for message in request.messages:
        for block in message.blocks:
            text = plain(block.identity or block.text)
            if catalog.skill_loaded(replace(block, text=text)):
                skills.append(text)
            elif message.role is Role.SYSTEM:
                system += [] if block.name else [text]
            # Signed reasoning is dropped by any other change, so it is not a factor in itself.
            elif not block.signature:
                history.append((message.role, text))
    parameters = sorted(request.spans.keys() - _NOT_PARAMETERS - {request.dialect.key})
    return {
        "prompt": arm.prompt,
        "history": list(_before_prompt(history, arm.prompt.strip())),
        "system prompt": system,
        "skills": skills,
        "tools": ([tool.text for tool in settings.tools(request)], arm.tools_off),
        "model": arm.model,
        "upstream": arm.upstream,
    } | {f"parameter {name}": request.field(name) for name in parameters}


def _before_prompt(history: list[tuple[str, str]], prompt: str) -> Iterator[tuple[str, str]]:
    holders = [i for i, (role, text) in enumerate(history) if role == Role.USER and prompt in text]
    for index, (role, text) in enumerate(history):
        if prompt and index in holders[-1:]:
            text = "".join(text.rpartition(prompt)[::2]).strip()
        if text:
            yield role, text
