"""For hosts that talk to many providers, of which some can go through the gateway."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ctxedit.setup.changes import Setting
from ctxedit.setup.host import Connection
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive


class Known(NamedTuple):
    """A provider that is built into a host, and whose models share one base URL."""

    url: str
    key_variables: tuple[str, ...]


def with_key(known: Mapping[str, Known], machine: Machine) -> list[str]:
    """The providers whose API key is in the shell."""
    return [name for name, each in known.items() if any(map(machine.env.get, each.key_variables))]


class Providers:
    """A host's providers, sorted into those that can go through the gateway and the rest."""

    def __init__(self, names: Iterable[str], route: Callable[[str], list[Setting]]) -> None:
        """`route` gives the settings that point one at the gateway, or raises NotLive."""
        self.routed: dict[str, list[Setting]] = {}
        # Those that are left as they are, and why.
        self.direct: dict[str, str] = {}
        for name in dict.fromkeys(names):
            try:
                self.routed[name] = route(name)
            except NotLive as obstacle:
                self.direct[name] = obstacle.reason

    def settings(self) -> list[Setting]:
        return [setting for group in self.routed.values() for setting in group]

    def notes(self) -> list[str]:
        return [f"{name} stays direct: {why}." for name, why in self.direct.items()]

    def connection(self, default: str | None, fix: str) -> Connection:
        """`default` is the provider that the host starts with."""
        if not self.routed:
            found = "".join(f" ({name}: {why})" for name, why in self.direct.items())
            raise NotLive(f"none of its providers can go through the gateway{found}", fix)
        obstacle = None
        if default and default not in self.routed:
            others = ", ".join(self.routed)
            obstacle = NotLive(
                f"its default provider, {default}, stays direct", f"choose a model of {others}"
            )
        return Connection(self.settings(), self.notes(), obstacle)


def no_single_url(where: str) -> NotLive:
    return NotLive(f"ctxedit knows no single base URL for it; you can set one in {where}")
