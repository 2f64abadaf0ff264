"""The one error that front ends show to people."""

import logging
import traceback

from ctxedit.phrases import Phrase


class CtxeditError(Exception):
    """A failure whose message names the cause and the next step. It is shown as it is."""

    @property
    def message(self) -> str:
        """Unlike `str(error)`, this keeps a `Phrase` translatable."""
        return next((given for given in self.args if isinstance(given, Phrase)), str(self))


def unexpected(error: BaseException) -> CtxeditError:
    """Log a bug, and give the error to show for it. Its own text could hold a key or a message."""
    kind, where = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("ctxedit").error("Internal error: %s\n%s", kind, where.rstrip())
    return CtxeditError(f"An internal error ({kind}) occurred. Please report it with the log.")


def to_show(error: Exception) -> CtxeditError:
    return error if isinstance(error, CtxeditError) else unexpected(error)
