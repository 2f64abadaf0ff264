"""What the commands share.

options   the options that mean the same in every command
script    running a command with the editor open, and reporting a change
naming    naming the chat that a command has changed
printing  text and JSON on their way to a terminal
events    what Claude Code tells a hook or a status line
files     reading and writing the files that the user names
serving   running a server in the foreground
"""
