"""What a request holds besides the chat: instructions, skills, commands, tools, permissions."""

from collections.abc import Iterator

from msgspec import Struct, structs

from ctxedit.core import tokens
from ctxedit.core.messages import Kind, Role
from ctxedit.hosts import catalog
from ctxedit.service.blocks import BlockRef, depths_of
from ctxedit.service.measuring import Contents
from ctxedit.service.view import ConversationView


class Part(Struct, frozen=True):
    """A text that the model receives."""

    title: str
    text: str
    tokens: int
    # Empty for what stands outside the numbered messages.
    ref: str = ""


class Item(Struct, frozen=True):
    name: str
    description: str = ""
    tokens: int = 0
    ref: str = ""


class Shelf(Struct, frozen=True):
    # Named to the model, which must ask before it gets the rest.
    available: list[Item]
    # In the context in full. For commands: those that the user ran.
    loaded: list[Item]
    outputs: list[Item]


class Inventory:
    """Sorts the parts of a request that are not the chat into the lists that the editor shows."""

    def __init__(self, view: ConversationView, contents: Contents) -> None:
        self._view = view
        self._scale = view.scale
        self._contents = contents
        self._blocks = view.received()
        self._standing = [
            *contents.systems,
            *(b.text for m in contents.messages for b in m.blocks if b.kind is Kind.STANDING),
        ]
        self._results = list(self._named_results())

    def system(self) -> list[Part]:
        messages = (m for m in self._contents.messages if m.role is Role.SYSTEM)
        # A named block stands for a setting, such as a list of tools.
        texts = (block.text for m in messages for block in m.blocks if not block.name)
        return [self.part(text) for text in (*self._contents.systems, *texts) if text.strip()]

    def instructions(self) -> list[Part]:
        """The instruction files that the host has put inside its system prompt."""
        files = (file for each in self.system() for file in catalog.instruction_files(each.text))
        return [self.part(text, path) for path, text in files]

    def resources(self) -> list[Part]:
        """Instruction files, the environment, and what was attached."""
        kinds = (Kind.STANDING, Kind.ATTACHMENT, Kind.MEDIA)
        return [
            Part(catalog.title_of(b.text), b.text, self._scale.part(b.tokens), b.ref)
            for b in self._blocks
            if b.kind in kinds and not catalog.skill_loaded(b.original)
        ]

    def permissions(self) -> list[Part]:
        stated = [passage for text in self._standing for passage in catalog.permissions(text)]
        stated += catalog.safeguards(self._contents.safeguards)
        return [self.part(text, title) for title, text in dict.fromkeys(stated)]

    def skills(self) -> Shelf:
        lists = (listing for text in self._standing for listing in catalog.skill_lists(text))
        listed = dict(skill for listing in lists for skill in catalog.skills_listed(listing))
        loaded = {b: name for b in self._blocks if (name := catalog.skill_loaded(b.original))}
        outputs = [(n, b) for n, b in self._results if catalog.is_skill_tool(n) and b not in loaded]
        return Shelf(
            [Item(name, about, self._size(name + about)) for name, about in listed.items()],
            [self._item(name, block) for block, name in loaded.items()],
            [self._item(name, block) for name, block in outputs],
        )

    def skills_as_sent(self) -> Shelf:
        """The same, with the loaded ones as the branch has switched, reworded or added them."""
        shelf, state = self.skills(), self._view.state
        loaded = [
            Item(own.name, own.text, self._size(own.text))
            for own in state.overrides.values()
            if own.added
        ]
        for item in shelf.loaded:
            own = state.override("skill", item.name)
            if not own.off:
                loaded.append(structs.replace(item, tokens=self._size(own.text) or item.tokens))
        return structs.replace(shelf, loaded=loaded)

    def commands(self) -> Shelf:
        """No host that we know lists its commands to the model."""
        shelf, name = Shelf([], [], []), ""
        for block in (block for block in self._blocks if block.kind is Kind.OTHER):
            if ran := catalog.command_run(block.text):
                name = ran
                shelf.loaded.append(self._item(name, block))
            if catalog.is_command_output(block.text):
                shelf.outputs.append(self._item(name, block))
        return shelf

    def tools(self) -> Shelf:
        contents = self._contents
        named = dict(tool for text in self._standing for tool in catalog.deferred_tools(text))
        named |= {tool.name: tool.description for tool in contents.deferred}
        loaded = {tool.name: tool for tool in contents.loaded}
        return Shelf(
            [Item(name, about) for name, about in named.items() if name not in loaded],
            [Item(t.name, t.description, self._size(t.text)) for t in loaded.values()],
            [self._item(name, b) for name, b in self._results if not catalog.is_skill_tool(name)],
        )

    def part(self, text: str, title: str = "") -> Part:
        return Part(title or catalog.title_of(text), text, self._size(text))

    def _item(self, name: str, block: BlockRef) -> Item:
        return Item(name, tokens=self._scale.part(block.tokens), ref=block.ref)

    def _size(self, text: str) -> int:
        return self._scale.part(tokens.estimate(text))

    def _named_results(self) -> Iterator[tuple[str, BlockRef]]:
        results = {block for block in self._blocks if block.kind is Kind.RESULT}
        for call, result in self._view.pairs_around(depths_of(results)):
            if result and result in results:
                yield call.original.name, result
