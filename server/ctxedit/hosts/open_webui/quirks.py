"""Open WebUI. With a file attached, it puts rules and retrieved text before the newest message."""

from ctxedit.hosts.host import Quirks

QUIRKS = Quirks(
    # Only with ENABLE_FORWARD_USER_INFO_HEADERS.
    session_headers=("x-openwebui-chat-id",),
    wrappings=("### Task:\nRespond to the user query using the provided context",),
)
