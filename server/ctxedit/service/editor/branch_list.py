"""The branches as the editors list them."""

from msgspec import Struct

from ctxedit.core.edits import MAIN, ORIGINAL
from ctxedit.service import labels
from ctxedit.service.editor.workspace import Workspace


class Listed(Struct, frozen=True):
    name: str
    active: bool
    # `main` and `original` cannot be deleted.
    built_in: bool
    # The labels of the edits in force on it, oldest first.
    changes: list[str]
    # An estimate for its next request. Where no request is known, for the messages alone.
    tokens: int


def listing(workspace: Workspace) -> list[Listed]:
    return [_listed(workspace, key) for key in workspace.view.branches.names]


def _listed(workspace: Workspace, key: str) -> Listed:
    known, view = workspace.view.branches, workspace.view.with_branch(key)
    return Listed(
        known.names[key],
        key == known.active,
        key in (MAIN, ORIGINAL),
        [labels.of(view.conversation, edit) for edit in view.state.edits],
        workspace.measurement.under(view).used_tokens,
    )
