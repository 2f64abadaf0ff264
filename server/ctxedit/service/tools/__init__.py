"""A tool call, over MCP or from a native adapter.

arguments      what each tool takes
calling        a call from start to result
consent        whether the user asked for it
reports        `inspect_context` and the resources
searching      `search_context`
seat           where a call has landed. These find it:
claims           in the gateway's records
native           in a session that an adapter hands over; `native_bridge` talks to the adapter
transcript       in the host's own record on disk. A host's `backend.py` may find it too.
soft           the answers when ctxedit cannot change the chat
unmatched      whether such a chat may be on the gateway all the same
"""
