"""Where a planned change takes effect.

base    what a backend is
stored  in ctxedit's store: for chats on the gateway (live) and with an adapter (native)
soft    nowhere: the model is asked to disregard the text

A host with a mechanism of its own has a third in its folder, such as Cherry Studio's.
"""
