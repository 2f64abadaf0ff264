"""The branches as the editors list them."""

from msgspec import Struct

from ctxedit.core.edits import MAIN, ORIGINAL
from ctxedit.service import labels, measuring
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
    known, upcoming = workspace.view.branches, workspace.upcoming
    if upcoming and key != known.active:
        upcoming = upcoming.on_branch(key)
    view = upcoming.view if upcoming else workspace.view.with_branch(key)
    estimated = measuring.contents_of(view, upcoming).size
    return Listed(
        known.names[key],
        key == known.active,
        key in (MAIN, ORIGINAL),
        [labels.of(view.conversation, edit) for edit in view.state.edits],
        view.scale.whole(estimated) if upcoming else view.scale.part(estimated),
    )
