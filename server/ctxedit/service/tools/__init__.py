"""A tool call, over MCP or from a native adapter.

arguments   what each tool takes
calling     a call from start to result. Start here
consent     whether the user asked for it; `stakes` says what a question is about
questions   which question a yes answers
going_live  the question whether to switch real clears on, and what follows a yes
reports     `inspect_context`, the branches, and the resources
search      `search_context`

These find the chat that a call belongs to:

claims      in the gateway's records
native      in a session that an adapter hands over; `native_bridge` talks to the adapter,
            and `native_outage` says which sessions wait while the store fails
transcript  in the host's own record on disk
unseen      the answers when none of them does; `gateway_use` chooses their advice
"""
