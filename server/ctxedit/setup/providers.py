"""For hosts that talk to many providers, of which some can go through the gateway."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ctxedit.setup.host import Connection, Setting
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive


class Known(NamedTuple):
    """A provider that is built into a host, and whose models share one base URL."""

    url: str
    key_variables: tuple[str, ...]

    def has_key(self, machine: Machine) -> bool:
        return any(machine.env.get(name) for name in self.key_variables)


@dataclass
class Providers:
    routed: dict[str, list[Setting]] = field(default_factory=dict)
    # Those that are left as they are, and why.
    direct: dict[str, str] = field(default_factory=dict)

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
