"""ctxedit edits what a model receives from a chat, and leaves the chat itself alone.

The public surface is the command line, the MCP tools, the gateway's routes and `config.toml`.
No Python name is public. `docs/architecture.md` maps the packages.
"""

__version__ = "0.2.0"
__all__ = ["__version__"]
