"""A request through the gateway, and its reply.

incoming     the request as the gateway hands it over
pipeline     the request on its way to the provider
recognition  whether it is a turn or a side request, and of which chat
quotes       which chats a request quotes, when it continues none
adoption     a chat that arrives with a clear already asked for
flattened    taking removed text out of a side request that holds a chat as plain text
turn         adding a turn's request to its conversation, or to a fork of it
exchange     the reply on its way back
request_log  what is written down about both
tool_calls   which calls in a reply may be meant for ctxedit
side_reply   the reply to a side request
recorder     the writes, off the request's path
outage       which requests may go on when the store has failed
"""
