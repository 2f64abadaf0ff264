"""The use cases, once. Every front end calls these and holds no rule of its own.

There is a package for each way in. They parse and present, and none imports another:

traffic       a request through the gateway, and its reply
tools         a tool call, over MCP or from a native adapter
editor        what the web UI, the terminal UI and the commands show and do
typed         commands that the user types into the chat

All that they show comes from one view:

view          a conversation at one moment, with all edits applied; `blocks` are its parts
projecting    from a view and a request to the bytes that are sent; `overrides` is the last step
upcoming      the same for the request that is still to come
measuring     its size, and what a plan would save; `usage` sorts the size into categories
calibration   how a chat's estimates compare with its provider's counts
billing       what its requests cost, and what they would have cost unedited
sources       the tools, files and commands that fill it
routing       the gateway's own choice for each request: the router's and trimming's
trim_index    which calls may be shortened, and a batch as a route
proof         whether the requests that were sent held any removed text
summaries     the summaries that stand in for excluded ranges
finding       search
labels        what an edit did, in words that can be translated
branches      named sets of edits, listed and compared
suggestions   tool outputs that are safe to drop
document      the whole conversation as one text to edit

All that they change goes through one pipeline:

commands      what can be asked for; `policy` has the ways in which front ends differ
planning      what a command comes to, or why it cannot be done
execute       from a command, through consent, to a commit
backends      where the commit takes effect; `caller` is who made a tool call
deferred      clears that wait for their chat to reach the gateway
results       what a call returns, and `Refusal`

repository    the conversations in memory, kept in step with the store
memory        how many of them are held, and how much of each
"""
