"""The use cases, once. Every front end calls these and holds no rule of its own.

There is a package for each way in, and none imports another:

traffic     a request through the gateway, and its reply
tools       a tool call, over MCP or from a native adapter
editor      what the web UI, the terminal UI and the commands show and do

They share the rest:

library     the conversations in memory, kept in step with the store
memory      how many of them are held, and how much of each
chat        a conversation as one request shows it, block by block
plans       the changes that a clear, exclude, edit or undo comes to, or why it cannot be made
branches    named sets of edits; `equipment` applies their skills and tools to a request
typed       commands that the user types into the chat
projecting  from a request and its edits to the bytes that are sent
proof       whether the requests that were sent held any removed text
routing     the router's choice for each prompt
suggestions tool outputs that are safe to drop
finding     search
upcoming    the request that the model would get next
measuring   its size; `usage` sorts that into categories
results     what a call returns, and `Refusal`
"""
