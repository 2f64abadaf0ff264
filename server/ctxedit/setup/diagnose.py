"""`ctxedit doctor`. It writes nothing and starts nothing."""

from dataclasses import dataclass, field

from ctxedit import __version__, windows_home
from ctxedit.errors import CtxeditError
from ctxedit.setup import autostart, daemon, ledger, state
from ctxedit.setup.changes import SkillFile
from ctxedit.setup.files import Files
from ctxedit.setup.host import HostSetup, Standing
from ctxedit.setup.machine import Machine
from ctxedit.setup.plan import Plan, plan_for
from ctxedit.setup.routes import NotLive, Routes


@dataclass(frozen=True)
class Finding:
    standing: Standing
    notes: list[str] = field(default_factory=list)
    # Something that was set up no longer works.
    broken: bool = False


def is_present(host: HostSetup, machine: Machine) -> bool:
    if host.about.program and machine.which(host.about.program):
        return True
    records = ledger.load(Files()).records
    return host.folder(machine).is_dir() or any(record.host == host.name for record in records)


def examine_gateway(machine: Machine) -> list[str]:
    routes = Routes()
    lines = _examine_server(daemon.find_gateway(routes.port), routes.gateway)
    if daemon.keep_file().exists():
        if autostart.is_enabled(machine):
            lines.append("It starts at each login, and when a host starts ctxedit's tools.")
        else:
            lines.append("It starts when a host starts ctxedit's tools, or with `ctxedit gateway`.")
    return lines


def examine_mcp() -> list[str]:
    """Nothing if no host needs the HTTP MCP server, and none that ctxedit started is still up."""
    is_needed = daemon.MCP.is_relied_on()
    if not is_needed and not daemon.MCP.file("pid").exists():
        return []
    routes = Routes()
    running = daemon.find(daemon.MCP, routes.mcp_port)
    return _examine_server(running, routes.mcp) if running or is_needed else []


def examine_state_folder(machine: Machine) -> list[str]:
    """On Windows: whether an MSIX package gives its child processes another view of it."""
    local, used = machine.local_app_data(), state.state_folder()
    preferred = windows_home.preferred(machine.home)
    if machine.platform != "win32" or not (used == preferred or used.is_relative_to(local)):
        return []
    others = [folder for folder in windows_home.in_use(local / "ctxedit") if folder != used]
    lines = [f"Another is in {folder}, and its edits do not hold here." for folder in others]
    if used != preferred and (others or any(local.glob("Packages/Claude_*"))):
        lines.append(
            "A packaged app such as Claude Desktop may see another copy of it. Close the hosts, end"
            f" ctxedit's processes, move it to {preferred}, and run setup again."
        )
    return [str(used), *lines] if lines else []


def _examine_server(running: daemon.Running | None, url: str) -> list[str]:
    if running is None:
        return ["not running"]
    lines = [f"up at {url} (process {running.pid})"]
    if running.listen:
        lines.append(f"It is set to listen on {', '.join(running.listen)} too.")
    if running.version != __version__:
        lines.append(
            f"It is version {running.version}, and {__version__} is installed. "
            f"End process {running.pid}, and the new one takes its place."
        )
    return lines


def examine(host: HostSetup, machine: Machine) -> Finding:
    try:
        return _examine(plan_for(host, machine))
    except CtxeditError as error:
        return Finding(Standing("soft", str(error), f"ctxedit setup {host.name}"), broken=True)


def _examine(plan: Plan) -> Finding:
    disk, setup = Files(), f"ctxedit setup {plan.host.name}"
    missing = [change for change in plan.changes() if not ledger.holds(disk, change)]
    places = ", ".join(dict.fromkeys(plan.machine.show(change.path) for change in missing))
    routed = plan.needs_gateway and not any(
        setting in missing
        for setting in plan.connection.settings
        if plan.routes.is_route(setting.value)
    )

    def short(reason: str, *, broken: bool) -> Finding:
        return Finding(plan.short_of_live(NotLive(reason, setup)), broken=broken)

    if plan.previous is None and not (routed and plan.reached()):
        return short("`ctxedit setup` has not been run for it", broken=False)
    if plan.native and not all(isinstance(change, SkillFile) for change in missing):
        return short(f"its adapter is missing or out of date ({places})", broken=True)
    if plan.needs_gateway and not routed:
        return short(f"its base URL or login changed after setup ({places})", broken=True)
    if plan.previous and plan.previous.live and plan.connection.obstacle and not plan.needs_gateway:
        return short(f"it was set up live, but now {plan.connection.obstacle.reason}", broken=True)
    if lost := [name for name in plan.reached() if name not in Routes().upstreams]:
        return short(f"config.toml lacks the upstream {lost[0]}, so requests fail", broken=True)
    if routed and not daemon.find_gateway(plan.routes.port):
        return short("the gateway is not running, so requests fail", broken=True)
    if plan.host.http and not daemon.find(daemon.MCP, plan.routes.mcp_port):
        return short("the HTTP MCP server is not running, so it has no tools", broken=True)

    standing, notes = plan.standing(), list(plan.connection.notes)
    if missing:
        reason = f"{standing.reason}; ctxedit's part of {places} is missing or out of date"
        standing = Standing(standing.effect, reason, setup)
    return Finding(standing, notes)
