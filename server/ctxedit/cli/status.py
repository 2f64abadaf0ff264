"""`ctxedit status`."""

import os
from dataclasses import replace

import click

from ctxedit.cli._shared.script import Script, reads_chat
from ctxedit.cli.hook import host_event
from ctxedit.service.results import Reason, Refusal
from ctxedit.setup import daemon
from ctxedit.setup.routes import Routes


@click.command("status")
@reads_chat
async def command(script: Script) -> None:
    """Say in one line whether a chat is live, how full it is, and what edits save.

    As Claude Code's status line, it reads the session from standard input.
    """
    event = {} if script.conversation else host_event()
    session, routes = str(event.get("session_id", "")), Routes()
    # A host hands its variables on, so this is where its next request goes.
    url = os.environ.get("ANTHROPIC_BASE_URL", "") if session else ""
    if routes.is_route(url) and not daemon.find_gateway(routes.port):
        script.print({"effect": None}, "ctxedit: the gateway is down (`ctxedit doctor`)")
        return
    try:
        workspace = await script.editor.open(session or await script.chat_name())
    except Refusal as refusal:
        if script.conversation or refusal.reason is not Reason.UNKNOWN_REFERENCE:
            raise
        workspace = None
    is_direct = session and "CLAUDECODE" in os.environ and not url.startswith("http://")
    if is_direct or workspace is None:
        effect = "live" if routes.is_route(url) else "soft"
        script.print({"effect": effect}, f"ctxedit: {effect.replace('soft', 'not live')}")
        return
    config = script.editor.config.current()
    # With the host's own word, a status line need not wait for the list of models to load.
    match event:
        case {"context_window": {"context_window_size": int(stated)}} if stated > 0:
            config = replace(config, windows={"": stated})
    usage = workspace.measurement.usage(workspace.last, config)
    saved = workspace.measurement.saved_tokens
    used = f"{'~' * usage.estimated}{usage.used:,} tokens"
    parts = [
        workspace.effect,
        f"{used} ({usage.used / usage.window:.0%})" if usage.window else used,
        *([f"~{saved:,} saved"] if saved else []),
    ]
    fields = {"effect": workspace.effect, "usage": usage, "saved_tokens": saved}
    script.print(fields, f"ctxedit: {' | '.join(parts)}")
