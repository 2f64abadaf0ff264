"""The command line. A command is a module, imported only when it runs, or is in `_changes`."""

import importlib
import pkgutil

import click

from ctxedit import __version__
from ctxedit.errors import CtxeditError

# Every public module of this package defines `command`.
_COMMANDS = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from ctxedit.cli._changes import group

        return sorted([*_COMMANDS, *group.commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None
        if cmd_name in _COMMANDS:
            command = importlib.import_module(f"{__name__}.{cmd_name}").command
        else:
            from ctxedit.cli._changes import group

            command = group.commands.get(cmd_name)
        if command:
            # Click would cut it off where the line ends.
            command.short_help = command.get_short_help_str(limit=200)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except CtxeditError as error:
            raise click.ClickException(str(error)) from error


@click.group("ctxedit", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ctxedit")
def main() -> None:
    """Edit what the model receives from a chat. Nothing is deleted, except by `purge`."""
