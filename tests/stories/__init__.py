"""Random, seeded stories of what hosts do to their chats, checked against a reference model.

Every text holds marker words that occur nowhere else. After each request, no removed marker has
reached the provider, every other one has, a chat with no edits has passed byte for byte, and the
test provider has found the request valid.

    make stories                                    5,000 stories; N= and FIRST= choose others
    python -m tests.stories --seed 17               one story again, with its script
    python -m tests.stories --seed 17 --shrink      the same, less the steps that do not matter
    python -m tests.stories --only turn,fork,changes --no-sessions

Stories share a store, 250 at a time, and `--seed` starts with an empty one. A story that fails only
in a run was disturbed by an earlier one; its report has the command that plays those too.

model     the reference model: a chat, its edits, and what must become of each marker
checks    what must hold of each request
texts     words and markers
host      a chat app: from its history to a request; `wires` encodes that in each dialect
hosting   actions on the history, and on how it is sent
asides    actions that flatten the chat: side requests and summaries
changes   actions that change the context, from the chat or in the editor
story     one story
runner    many stories, their counts, and shrinking
product   starts ctxedit, and alone imports it

Where two things that a host might do give the same traffic, or the promises leave a choice, the
step is not generated or either outcome passes:

1. An edit made in the chat holds while the prompt that asked, or a later message, is in the
   request. If the only such messages are unseen, changed or stock ("continue"), the request looks
   like a rewind, and the edit may hold or not. Likewise after a rewind to such a message, to the
   very start, or to between a request and its confirmation. An undo may also end if its turn is
   deleted and the next prompt is sent again: that looks like a rewind, and removing is the safer.
2. A request with no session id, and a fork's first, hold an answer that the gateway saw written in
   this chat alone (with its prompt, or three of them, or a long one), or repeat the latest request.
   Anything less could be a new chat. Windows widen to that, and other steps are not taken. A side
   request quotes such an answer and one more message, or any written answer if it has the session.
3. With no session id a fork looks like a rewind, and a twin of a one-turn chat like a regenerate.
   So both chats send a prompt of their own before anything else happens, and a one-turn chat that
   has edits gets no twin.
4. The answer before the newest prompt is never deleted or folded into that prompt. Its text, or
   the prompt before it, would become the user's newest words, which are never altered.
5. Words that the gateway had not seen when an edit was made may stay or go if they stand within
   what it removed: new words in a removed message, or unseen turns before a clear. So may the
   turn between a request to clear and its confirmation.
6. An exclude may take with it whatever the host has sent in the same message as its target, and
   words that the gateway first sees there.
7. An undo may take back either edit when the latest is in doubt by 1, changed nothing, or has no
   target left in the history.
8. A summary goes if all its sources are removed, and stays if none is. Otherwise only the removed
   markers that it repeats must go.
9. A prompt that was changed in the app is not sent again as the newest until the gateway has seen
   the change. That request would be the same as for a retyped prompt, which is a new message.
   Until then, a side request may also keep what is left of a removed message that was so changed.
   A window that only quotes the message, folded into its first prompt, does not show the change.
10. A replacement keeps the earlier ones in its message, even after a rewind has ended them.
11. The answer in which the model asks for a confirmation may go with any later edit, since it may
    quote what that edit takes out.

A refused change is counted, and changes nothing. A withheld request of an edited chat ends its
story, and a run fails if that happens in more than one story in fifty.
"""
