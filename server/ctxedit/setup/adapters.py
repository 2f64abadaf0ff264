"""The files of a native adapter, wired to this copy of ctxedit."""

import json
from pathlib import Path

from ctxedit import hosts
from ctxedit.setup import state
from ctxedit.setup.host import File, copy_of, mcp_server
from ctxedit.store.database import FILE_NAME

_BUNDLED = Path(hosts.__file__).parent


def adapter_in(folder: Path, host: str) -> list[File]:
    server = mcp_server()
    wiring = server | {
        "args": [*server["args"][:-1], "bridge"],
        "store": str(state.state_folder() / FILE_NAME),
    }
    return [
        *copy_of(_BUNDLED / host / "adapter", folder),
        File(folder / "bridge.mjs", (_BUNDLED / "bridge.mjs").read_bytes()),
        File(folder / "wiring.json", json.dumps(wiring, indent=2).encode("ascii")),
    ]
