"""Files that the user names with `@`.

A host that believes the model has a file attaches nothing for it. If an edit may have taken the
earlier copy, the prompt gets a note that tells the model to read the file.
"""

import re

from ctxedit.core import notes
from ctxedit.core.gap_repair import Draft
from ctxedit.core.messages import Kind, Message

# Its group is the file's name, without folders, a line range or an end mark.
_MENTION = re.compile(r'(?<!\S)@"?(?:[^\s@"]*[/\\])?([\w.-]*\w)')


def files_named(message: Message) -> list[str]:
    return _MENTION.findall(message.text_of(Kind.USER)) if message.is_prompt else []


def note_missing_files(draft: Draft) -> None:
    messages = draft.messages
    # A call's result is in the message after it.
    edited = {*range(draft.cut), *draft.changed, *(index - 1 for index in draft.changed if index)}
    for index in range(min(edited, default=len(messages)), len(messages)):
        is_sent = index >= draft.cut and not (index in draft.changed and draft.is_emptied(index))
        if is_sent and (names := files_named(messages[index])):
            texts = (messages[i].text_of(Kind.CALL, Kind.ATTACHMENT) for i in edited if i < index)
            if any(name in text for text in texts for name in names):
                draft.changed[index] = draft.blocks(index)
                draft.notes.setdefault(index, []).append(notes.READ_AGAIN)
