"""What the commands share.

options   the options that mean the same in every command
script    running a command with the editor open, and reporting a change
printing  text and JSON on their way to a terminal
files     reading and writing the files that the user names
serving   running a server in the foreground
"""
