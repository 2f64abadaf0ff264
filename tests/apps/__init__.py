"""A clear in real chat apps, which `pins/install.sh` installs. Run it with `make test-apps`.

`test_story.py` is the test, `stage.py` wires an app to ctxedit, and `model.py` plays the model.
`base.py` has the interface of an app's driver, `terminal.py` works a program in tmux, and
`embeddings.py` stands in for an embedding model. Each other file drives one app.
"""
