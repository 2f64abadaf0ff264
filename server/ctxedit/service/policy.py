"""The ways in which the same command differs between front ends. There are no others."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    # It is asked for in the chat. A clear then keeps the turn that asked, and the edit ends when
    # the host rewinds past that. Otherwise a clear waits for the end of a turn in progress.
    in_chat: bool
    # A call that never got its result may go, which mends a chat that is stuck on it.
    takes_unanswered_calls: bool
    # An exclude may take pinned blocks, and project instructions if it says so.
    takes_protected_blocks: bool = False
    # The message that is being answered may be reworded, or lose some of its blocks.
    changes_prompt: bool = False
    # Only the prompt's last block asks. Any before it are older messages that the host merged in.
    is_typed: bool = False


# The model, by a tool call.
TOOL = Policy(in_chat=True, takes_unanswered_calls=False)
# The user, in plain words that the gateway acts on.
SPOKEN = Policy(in_chat=True, takes_unanswered_calls=True)
# The user, by a command such as `ctx clear`.
TYPED = Policy(in_chat=True, takes_unanswered_calls=True, is_typed=True)
# The user, in the web UI, the terminal UI or the command line.
EDITOR = Policy(
    in_chat=False, takes_unanswered_calls=True, takes_protected_blocks=True, changes_prompt=True
)
