"""The command line.

A command is a module of its name, which is imported only when it runs. Short commands that need
the same imports share a module: `_changes`, `_reading` or `_savings`. There, a function's name is
the command's. `_shared` has what several commands use.
"""

import importlib
import pkgutil
from collections.abc import Iterator

import click

from ctxedit import __version__
from ctxedit.errors import CtxeditError

# Every public module of this package defines `command`.
_COMMANDS = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]


def _short_commands() -> Iterator[tuple[str, click.Command]]:
    for module in ("_changes", "_reading", "_savings"):
        yield from importlib.import_module(f"{__name__}.{module}").group.commands.items()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_COMMANDS, *dict(_short_commands())])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None
        if cmd_name in _COMMANDS:
            command = importlib.import_module(f"{__name__}.{cmd_name}").command
        else:
            command = next((found for name, found in _short_commands() if name == cmd_name), None)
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
