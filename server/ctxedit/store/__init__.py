"""The SQLite file that the processes share.

database       opening it, and transactions
migrations     its schema
edited         the index of edited chats, for when the store fails; it holds `index_fingerprints`
missed         the gateway's sign that it could not record a call
health         what is wrong with the store, and the way out
conversations  what the gateway saw, and the edit log
fingerprints   the hashes by which a conversation is looked up
calls          tool calls that the gateway saw the model make, until they are answered
requests       what each request cost, and the latest one whole
sessions       where a host's session has got to
snapshots      frozen requests, and comparisons of them
hidden         what the user hides in the editor's view
purge          deleting a conversation's text for good
search         the full-text index
"""
