"""One test for each kind of thing that a chat app does to its history or its requests.

`tests/stories` mixes the same kinds at random.
"""
