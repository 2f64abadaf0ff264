"""Switching the router and trimming for one conversation, on its active branch."""

from ctxedit.core.edits import Routing, Trimming
from ctxedit.phrases import Phrase
from ctxedit.service import commands
from ctxedit.service.planning.plans import Plan


def set_routing(command: commands.SetRouting) -> Plan:
    label = Phrase("did.routerOn") if command.on else Phrase("did.routerOff")
    return Plan((Routing(command.on),), label)


def set_trimming(command: commands.SetTrimming) -> Plan:
    label = Phrase("did.trimOn") if command.on else Phrase("did.trimOff")
    return Plan((Trimming(command.on),), label)
