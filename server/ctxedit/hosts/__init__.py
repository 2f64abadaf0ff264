"""What ctxedit knows about particular hosts. Where their settings are is in `ctxedit.setup`.

quirks/          what they put in a request besides the chat
catalog.py       how they list skills, commands and permissions there
transcripts/     the chats that they keep on disk
cherry_studio/   Cherry Studio's database
native/          the adapters that run inside Pi and DeepSeek Harness
shells.py        what they set in the shells that they start
advice.py        what to tell the user when a change is only soft
"""
