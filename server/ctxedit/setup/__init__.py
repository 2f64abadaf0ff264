"""Connecting hosts to ctxedit: `run`, `setup` and `doctor`.

What a host's `setup.py` is written with:

    host.py       `HostSetup`, and what its functions return
    changes.py    values and files to install: the MCP server's entry, the skill, an adapter
    machine.py    the environment and folders that a host would see
    routes.py     a base URL -> the gateway URL that leads to it
    args.py       a host's command line        providers.py  a host with many providers
    pasted.py     steps for the user to take   mirror.py     a folder of links to a host's own

The commands:

    hosts.py      finding a host by its name   plan.py       what a host needs on this machine
    install.py    setup and its undo           switch.py     the same, when a chat asks for it
    launch.py     run                          diagnose.py   doctor
    report.py     the text that they print

What they stand on:

    ledger.py     what setup wrote, and how to take it out again
    files.py      staged changes to files, written all or not at all
    formats/      one value changed in JSON, TOML or .env, and every other byte kept
    daemon.py     the background servers       autostart.py  the user service that keeps them up
    state.py      the state folder and locks   network.py    proxy and certificate variables
"""
