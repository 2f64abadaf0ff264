"""The Context Manager in the terminal. It calls the service and holds no rule of its own.

app        starting up, language and colours
desk       the conversation that is open, kept in step with the store
manager    the main screen: the gauge, the sections, and the keys that work in all of them
messages   the first section: `outline` draws `tree`, with `search` below it
pages      the sections that are only read; `overview` and `sides` are two of them
history    the changes so far
savings    clean-up suggestions, and the router's preview
branches   the branches
change     preview, then apply; `forms` has the fields of each kind, `document` uses $EDITOR
choices    the lists to choose from: conversations, matches elsewhere, skills and tools, exports
blocks     how a block looks; `text` and `diff` serve it
words      the reader's language; `theme` has the colours, `guide` the page of keys

`pager`, `dialog`, `bars` and `textbox` are the widgets that those are made of.
"""
