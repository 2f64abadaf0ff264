"""Running the same prompt on several contexts, and saying whether any one did better.

Runs go straight to the upstream. None passes the gateway, so none enters a chat.

design      what is to be run: the arms, frozen, and what that will cost
factors     in what the arms differ
running     the runs, each stored as it ends, so that a comparison can resume
client      one request to an upstream, with a key from the environment
checks      whether an answer passes, and running the user's commands
agent       a run that is a coding agent at work in a git worktree; see `context_injection`
report      the arms side by side
text        the same for a terminal
statistics  intervals, and the test that a winner has to pass
"""
