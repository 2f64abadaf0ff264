"""`ctxedit setup` and its undo."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from ctxedit import mcp_token
from ctxedit.errors import CtxeditError
from ctxedit.setup import autostart, daemon, ledger, network, state
from ctxedit.setup.changes import Setting
from ctxedit.setup.files import Files, missing_folders, remove_empty
from ctxedit.setup.host import HostSetup, Standing
from ctxedit.setup.machine import Machine
from ctxedit.setup.plan import Plan, plan_for
from ctxedit.setup.routes import Routes


@dataclass
class Outcome:
    """What happened or would happen, in lines that name keys and never show their values."""

    changes: list[str]
    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    standing: Standing | None = None


def set_up(
    host: HostSetup,
    machine: Machine,
    *,
    dry_run: bool = False,
    native: bool | None = None,
    tools: bool = True,
) -> Outcome:
    """Without `tools`, the MCP server's entry and the skill are left to the user."""
    if tools and state.is_in_uv_cache():
        raise CtxeditError(
            "This copy of ctxedit is in uv's cache, and would vanish from under the host. "
            "Install it for good (`uv tool install`) and try again."
        )
    # A rehearsal first, so that a broken file is found before anything starts.
    plan, files = plan_for(host, machine, native, tools), Files()
    outcome = _stage(plan, files, tools=tools)
    files.check()
    if dry_run:
        if plan.needs_gateway:
            outcome.notes.append("The gateway would be started, and set to start at each login.")
        if host.http:
            outcome.notes.append("So would the HTTP MCP server, with a token of its own.")
        return outcome
    if plan.needs_gateway:
        daemon.ensure(daemon.GATEWAY)
    if host.http:
        mcp_token.stored(state.state_folder())
        daemon.ensure(daemon.MCP)
    with state.locked("setup"):
        plan, files = plan_for(host, machine, native, tools), Files()
        outcome = _stage(plan, files, tools=tools)
        outcome.notes += _commit(files, machine, renew=plan.needs_gateway)
    if host.http and machine.env.get(mcp_token.VARIABLE):
        outcome.notes.append(
            f"{mcp_token.VARIABLE} counts only for a server that you start yourself. The one that"
            " ctxedit keeps up takes the token above."
        )
    if outcome.changes and any(ledger.load(files).backups()):
        outcome.notes.append(f"Backups are in {machine.show(ledger.backup_folder())}.")
    return outcome


def undo(
    host: HostSetup, machine: Machine, *, dry_run: bool = False, folder: Path | None = None
) -> Outcome:
    """`folder`: where the host was set up, if not where this shell would find it."""
    files, folder = Files(), folder or host.folder(machine)
    outcome = _stage_undo(host, folder, machine, files)
    files.check()
    if dry_run or not files.changed():
        return outcome
    with state.locked("setup"):
        files = Files()
        outcome = _stage_undo(host, folder, machine, files)
        outcome.notes += _commit(files, machine, renew=False)
    return outcome


def _stage(plan: Plan, files: Files, *, tools: bool) -> Outcome:
    machine, draft = plan.machine, Files()
    entries = ledger.apply(draft, plan.changes(), plan.previous)
    book = ledger.load(files)
    record = ledger.Record(
        plan.host.name,
        str(plan.host.folder(machine)),
        plan.needs_gateway,
        machine.inherited if plan.needs_gateway else {},
        entries,
        plan.native,
        plan.host.http,
        tools,
        machine.options,
    )
    if plan.previous in book.records:
        book.records[book.records.index(plan.previous)] = record
    else:
        book.records.append(record)
    service = autostart.paths(machine) if plan.needs_gateway else []
    created = missing_folders([*draft.changed(), *service])
    book.folders = sorted({*book.folders, *map(str, created)})

    # In this order, a crash at any point leaves a host that works and can be undone.
    ledger.back_up(files, entries, originals=machine.files)
    ledger.save(files, book)
    plan.routes.save(files)
    if plan.needs_gateway:
        files.write(daemon.keep_file(), json.dumps(network.storable(machine.env)).encode("ascii"))
    files.adopt(draft)

    changes = [_describe(path, draft, machine, _news(plan, path)) for path in draft.changed()]
    changes += [f"add the upstream {name} = {url}" for name, url in plan.routes.added.items()]
    return Outcome(changes, list(plan.connection.notes), plan.steps, plan.standing())


def _stage_undo(host: HostSetup, folder: Path, machine: Machine, files: Files) -> Outcome:
    book = ledger.load(files)
    record = book.find(host.name, folder)
    if record is None:
        places = [other.folder for other in book.records if other.host == host.name]
        return Outcome(
            [], [f"It is set up in {place}. Point it there to undo that." for place in places]
        )
    ledger.revert(files, record)
    outcome = Outcome(
        [_describe(path, files, machine, "take ctxedit out") for path in files.changed()]
    )
    outcome.notes += _leftovers(record, files, machine)
    if host.steps:
        outcome.steps.append(
            f"In {host.title}, remove the ctxedit server, and reset each address that starts with "
            f"http://{network.LOOPBACK} and leads to the gateway. It may not start again."
        )
    book.records.remove(record)
    ledger.save(files, book)
    return outcome


def _leftovers(record: ledger.Record, files: Files, machine: Machine) -> list[str]:
    try:
        gateway = f"{Routes().gateway}/".encode("ascii")
    except CtxeditError:
        gateway = None  # Undo is the way out, so a broken config.toml must not block it.
    notes = []
    for entry in record.entries:
        path = Path(entry.path)
        content = files.read(path)
        if content is not None and not entry.marks and entry.backup is None:
            notes.append(f"{machine.show(path)} was changed after setup, so it stays.")
        elif content and gateway and gateway in content:
            notes.append(f"{machine.show(path)} still names the gateway. Change that by hand.")
    return notes


def _commit(files: Files, machine: Machine, *, renew: bool) -> list[str]:
    """Write, then bring the service, the backups and the folders into line with the ledger."""
    book = ledger.load(files)
    files.write(daemon.keep_mcp_file(), b"" if any(r.http for r in book.records) else None)
    files.commit()
    notes = []
    if renew:
        notes.append(autostart.enable(machine))
    elif daemon.keep_file().exists() and not any(record.live for record in book.records):
        daemon.keep_file().unlink()
        autostart.disable(machine)
        notes.append("The gateway no longer starts at login. It stays up for chats that are open.")

    remove_empty(set(map(Path, book.folders)))
    book.folders = [folder for folder in book.folders if book.records and Path(folder).exists()]
    ledger.save(files, book)
    for backup in set(ledger.backup_folder().glob("*")) - book.backups():
        files.write(backup, None)
    files.commit()
    return notes


def _news(plan: Plan, path: Path) -> str:
    disk = Files()
    settings = (c for c in plan.changes() if isinstance(c, Setting) and c.path == path)
    return ", ".join(".".join(s.key) for s in settings if not ledger.holds(disk, s))


def _describe(path: Path, files: Files, machine: Machine, detail: str) -> str:
    if files.read(path) is None:
        return f"remove {machine.show(path)}"
    action = "change" if path.exists() else "create"
    return f"{action} {machine.show(path)}" + (f": {detail}" if detail else "")
