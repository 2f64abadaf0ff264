"""The Context Manager: a page, and the API that it calls.

server       listening, and who may call
api          conversations; `outline` makes ten thousand blocks short enough to send at once
branches     branches, their skills and tools, and snapshots
comparisons  running comparisons
settings     the settings that the page can write
calls        JSON in and out, for those four
assets       the page's files, which are in `static` and need no build; `js/main.js` starts it
"""

from ctxedit.web.server import serve

__all__ = ["serve"]
