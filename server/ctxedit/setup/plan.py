"""What a host needs on this machine. Setup carries it out, and doctor compares it with the disk."""

from dataclasses import dataclass, replace

from ctxedit.errors import CtxeditError
from ctxedit.setup import ledger, network
from ctxedit.setup.changes import Change
from ctxedit.setup.files import Files
from ctxedit.setup.host import Connection, HostSetup, Standing
from ctxedit.setup.machine import Machine
from ctxedit.setup.routes import NotLive, Routes


@dataclass(frozen=True)
class Plan:
    host: HostSetup
    machine: Machine
    routes: Routes
    previous: ledger.Record | None
    tools: list[Change]
    connection: Connection
    steps: list[str]
    needs_gateway: bool
    # The host gets its native adapter.
    native: bool = False

    def changes(self) -> list[Change]:
        return [*self.tools, *self.connection.settings]

    def reached(self) -> list[str]:
        """The upstreams that the host's settings lead to."""
        urls = [s.value for s in self.connection.settings if self.routes.is_route(s.value)]
        return list(dict.fromkeys(map(self.routes.upstream_of, [*urls, *self.connection.in_shell])))

    def standing(self) -> Standing:
        """Where the host stands once the plan is carried out."""
        if self.native:
            return Standing("native", "ctxedit's adapter runs inside it, with no gateway")
        if self.connection.obstacle:
            return self.short_of_live(self.connection.obstacle)
        return Standing("live", f"it goes through the gateway to {', '.join(self.reached())}")

    def short_of_live(self, obstacle: NotLive) -> Standing:
        native = self.host.native and self.host.native(replace(self.machine, files=Files()))
        return native or Standing("soft", obstacle.reason, obstacle.fix)


def before_setup(host: HostSetup, machine: Machine) -> tuple[Machine, ledger.Record | None]:
    """The machine with this host's setup taken out, in memory.

    Working from that, and not from our own earlier settings, is what makes a second setup follow
    a new port or a new login.
    """
    machine = replace(machine, files=Files(), inherited={})
    record = ledger.load(machine.files).find(host.name, host.folder(machine))
    if record:
        ledger.revert(machine.files, record)
        machine.inherited.update(record.inherited)
        machine.options = record.options | machine.options
    return machine, record


def plan_for(
    host: HostSetup, machine: Machine, native: bool | None = None, tools: bool | None = None
) -> Plan:
    """With no choice of `native`, or of installing the `tools`, that of the last setup holds."""
    machine, previous = before_setup(host, machine)
    if native is None:
        native = previous.native if previous else host.prefers_adapter
    if native or host.connect is None:
        if host.adapter is None:
            raise CtxeditError(f"{host.title} has no adapter to install. Leave out --native.")
        files = host.adapter(machine)
        return Plan(host, machine, Routes(), previous, files, Connection(), [], False, native=True)
    routes, needs_gateway = Routes(), True
    try:
        connection = host.connect(machine, routes)
        variables = {setting.key[-1]: setting.value for setting in connection.settings}
        if network.loopback_exemption({**machine.env, **variables}):
            raise NotLive(
                "it would look for the gateway behind your proxy",
                f"add {network.LOOPBACK} to NO_PROXY, then run `ctxedit setup {host.name}`",
            )
    except NotLive as obstacle:
        routes, needs_gateway, connection = Routes(), False, Connection(obstacle=obstacle)
    steps = host.steps(machine, routes) if host.steps else []
    if tools is None:
        tools = previous is None or previous.tools
    installed = host.install(machine) if tools else []
    return Plan(host, machine, routes, previous, installed, connection, steps, needs_gateway)
