"""Connecting hosts to ctxedit: `run`, `setup` and `doctor`.

hosts.py     each host's `setup.py`, from its folder in `ctxedit.hosts`
host.py      the words that those files use. Some also share these:
args.py      a host's command line       providers.py  a host with many providers
pasted.py    steps for an app whose settings cannot be written
machine.py   the environment and folders that a host would see
routes.py    a base URL -> the gateway URL that leads to it
plan.py      what a host needs here      adapters.py   the files of a native adapter
install.py   setup and its undo          launch.py   run          diagnose.py   doctor
switch.py    the same, when a chat asks for it
report.py    the text that they print
ledger.py    what setup wrote, and how to take it out again
files.py     staged changes to files, written all or not at all
formats/     one value changed in JSON, TOML or .env, and every other byte kept
daemon.py    the background servers      autostart.py   the user service that keeps them up
processes.py a process that outlives its parent
network.py   proxy and certificate variables
state.py     the state folder and its locks
mirror.py    a folder of links to a host's own
"""
