"""Setup and its undo, as a chat asks for them. The user has added the MCP server already."""

import time
from urllib.parse import urlsplit

from ctxedit.errors import CtxeditError
from ctxedit.hosts import advice
from ctxedit.service.tools.going_live import Follows, Switch
from ctxedit.setup import hosts, install, ledger, state
from ctxedit.setup.files import Files
from ctxedit.setup.host import HostSetup
from ctxedit.setup.machine import Machine
from ctxedit.setup.plan import plan_for

# Claude Code has followed within one second. The rest is for a busy computer.
FOLLOW_SECONDS = 3.0


def switch_for(client: str) -> Switch | None:
    """None unless the MCP client is a host on this computer whose settings can be written."""
    name = advice.name_of(client)
    host = hosts.named(name) if name else None
    return _Switch(host) if host and not host.steps and host.folder(Machine()).is_dir() else None


class _Switch(Switch):
    def __init__(self, host: HostSetup) -> None:
        self._host = host
        self.home = state.state_folder()

    def is_on(self) -> bool:
        record = self._record()
        return bool(record and (record.live or record.native))

    def terms(self) -> str:
        host = self._host
        plan = plan_for(host, Machine(), tools=self._has_tools())
        if obstacle := plan.connection.obstacle:
            raise CtxeditError(f"{host.title} cannot use the gateway here: {obstacle}")
        if not plan.needs_gateway:
            raise CtxeditError(advice.going_live(host.about.client))
        machine = plan.machine
        files = dict.fromkeys(machine.show(setting.path) for setting in plan.connection.settings)
        providers = (urlsplit(plan.routes.upstreams[name]).netloc for name in plan.reached())
        later = "" if host.follows else " once they restart"
        lines = [
            f"This changes {', '.join(files)}, for other running sessions too{later}.",
            f"All then reach {', '.join(providers)} via a local gateway that stores chats.",
            *([host.cost] if host.cost else plan.connection.notes),
        ]
        return "\n".join(lines)

    def turn_on(self) -> Follows:
        follows = self._host.follows
        is_sure = follows and follows(Machine())
        install.set_up(self._host, Machine(), tools=self._has_tools())
        if not follows:
            return Follows.AFTER_RESTART
        time.sleep(FOLLOW_SECONDS)
        return Follows.SURELY if is_sure else Follows.MAYBE

    def turn_off(self) -> str:
        outcome = install.undo(self._host, Machine())
        sentences = [
            f"Real clears are off ({'; '.join(outcome.changes) or 'no file had to change'}).",
            *outcome.notes,
            "Any chat may now be sent whole, with all that was cleared. Tell the user so.",
        ]
        return " ".join(sentences)

    def _record(self) -> ledger.Record | None:
        return ledger.load(Files()).find(self._host.name, self._host.folder(Machine()))

    def _has_tools(self) -> bool:
        """Whether an earlier setup installed them, so that they have to stay."""
        return bool((record := self._record()) and record.tools)
