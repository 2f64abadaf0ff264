"""What ctxedit knows about particular hosts. Each has one folder here and one line in `registry`.

In a host's folder, the first two are required:

    __init__.py     `HOST`: its names, and how it shows itself
    setup.py        `SETUP`: where its settings are, and what ctxedit needs in them
    quirks.py       what it puts in a request besides the chat
    transcript.py   `files`, `read` and `Events`, for the chats that it keeps on disk
    tail.py         `was_stopped`: whether a chat's latest turn was broken off
    adapter/        the JavaScript that runs inside it, with `bridge.mjs` from this folder
    session.py      `FORMAT`: the messages that its adapter hands over
    backend.py      `Finder`: changes made through a mechanism of the host's own

The rest of ctxedit asks about all hosts at once:

    host.py         `Host` and `Quirks`, which describe one, and the `Environment` that it runs in
    registry.py     the hosts, and their parts, which are loaded on first use
    quirks/         the session, the user's own words and side requests
    catalog.py      the skills, commands and permissions that a request lists
    tool_results.py results that hold instructions or the user's words
    transcripts/    what the readers of transcripts share
    shells.py       which host's shell a command runs in
    advice.py       what to tell the user when a change is only soft
"""
