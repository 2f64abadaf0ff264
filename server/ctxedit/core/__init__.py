"""The rules, with no I/O: values in, values out.

messages      a message as blocks, and what it is recognised by
skeleton      the same without its text, after a purge
markers       ctxedit's own traces in a chat: its tool names and receipts
excerpts      what its reports and questions quote of the chat, until the next edit
pairs         which result answers which call
edits         the entries of the log, and what they add up to
nodes         a message in its place in a tree
conversation  the tree of messages seen, with the edit log
in_force      which edits hold on a path through it
forks         a new conversation that starts as a copy of another
alignment     which conversation a request continues, by the evidence
placement     where its messages lie in that conversation
matching      the same block by block, where the host has rewritten its history
wrapping      the user's own words inside what a host puts around them
routes        what the gateway leaves out by itself, on top of the log
trims         trimming's choices: which calls are shortened, and what stands in for them
projection    what the model receives; uses `scrub`, `gap_repair` and `reasoning`
rewording     carrying a rewording over to a text that the host has changed
second_pass   looking for removed text in whatever alignment did not account for
removed       which text that is
passages      finding it by its `words`
mentions      files that the user names with `@`, after a clear
references    `m7` and `m7.2`
notes         all that ctxedit writes into a request
scripts       which scripts are searched by character
tokens        size estimates
prices        what a request costs
windows       how much each model can hold
"""
