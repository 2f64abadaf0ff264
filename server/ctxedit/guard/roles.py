"""What a word can mean to the guard. Each role is a key in a language file."""

from enum import StrEnum, auto


class Role(StrEnum):
    # The action, in the forms that a request takes.
    WIPE = auto()  # clear, delete, reset
    FORGET = auto()  # forget: only a mind can, so it needs less of an object
    IGNORE = auto()  # ignore, drop: often casual, so it needs more of one
    RESTART = auto()  # start over: needs no object, but could be about the task
    RESET = auto()  # new chat, context reset: action and object in one
    HINT = auto()  # new topic, from the top: never enough, but worth asking about

    # Its object.
    CHAT = auto()  # conversation, context
    RECORD = auto()  # history, messages: the chat's only with OURS, EARLIER or ALL
    CONTENT = auto()  # stuff, 内容: the chat's only with EARLIER
    TALK = auto()  # discussed: what both sides did
    SAID = auto()  # said: the whole chat only with ALL
    ALL = auto()  # everything, whole
    EARLIER = auto()  # above, previous, so far
    OURS = auto()  # our, your
    MINE = auto()  # my
    POINTER = auto()  # this, that, it
    SOURCE = auto()  # from: what follows is where the object is, not the object
    SPEAKER = auto()  # I, you, what: fine before TALK or SAID, elsewhere a statement's subject

    # Words that a request may carry.
    FILLER = auto()  # the, of, now
    PLEASE = auto()  # please, let's, I want you to
    ASK = auto()  # can you: makes a question a request
    WISH = auto()  # I was hoping, would be great: makes a request of what stands around it
    FRAME = auto()  # if, you, could: beside a WISH, no more than politeness
    SUPPOSE = auto()  # if you could: a request, unless a question follows
    INFLECTED = auto()  # cleared: after a WISH, as good as "clear"
    ASPECT = auto()  # 了: a statement, unless PLEASE or ASK is there too
    REMARK = auto()  # thanks, new topic, that's done
    ASIDE = auto()  # morning, two things: a REMARK, but only as a clause of its own
    BURDEN = auto()  # too long, a mess: said of the chat, it tells what "clear it" means
    DONE = auto()  # is fixed: what it is said of is not what "everything above" means

    # Where a clause ends.
    AND = auto()  # and, then: the next clause may share this one's subject or condition
    SO = auto()  # so, because: the next clause stands alone
    BUT = auto()  # but: like SO, but after a request it holds something back
    LINK = auto()  # a verb ending that means "and"
    OPENER = auto()  # tell, I'm: starts the next clause when the comma is missing
    RELATIVE = auto()  # was, что: the comma before it ends nothing

    # Signs that this is no request to clear now.
    NOT = auto()  # don't, never
    QUESTION = auto()  # how, did you
    IF = auto()  # if, when, after
    LATER = auto()  # tomorrow, every time
    BYGONE = auto()  # cleared, forgot; matched with its accents
    REPORT = auto()  # he said, the button says
    GLOSS = auto()  # translate, proofread: treats text as text
    MENTION = auto()  # what does that mean: the words were only cited
    MODIFIER = auto()  # 的, する: before a THING, makes all that came earlier describe it
    RETRACT = auto()  # just kidding, actually no
    RETHINK = auto()  # on reflection, still need: later in the message, it casts doubt
    HESITATION = auto()  # hmm, sorry: the same, but only in a later paragraph
    EXCEPT = auto()  # only the, but first: narrows the request
    SETTING = auto()  # in, on: opens a clause that says where
    IDIOM = auto()  # forget it, clear up
    THING = auto()  # function, essay: some other object
    PLACE = auto()  # file, line, app: some other object that has an "above" or a chat of its own
    REDO = auto()  # this time, rewrite: the same task goes on

    # The other tools.
    MESSAGE = auto()  # message, answer
    OUTPUT = auto()  # tool outputs
    PART = auto()  # first, last, the part
    ABOUT = auto()  # about, where: brings in the topic of a part
    CONDENSE = auto()  # summarise
    SAVING = auto()  # to save tokens
    EDIT = auto()  # reword
    UNDO = auto()  # undo, bring back
    REAPPLY = auto()  # redo
    MEDIA = auto()  # images
    EVERYWHERE = auto()  # everywhere
    INTO = auto()  # by, with: brings in the new words
    PIN = auto()  # pin
    UNPIN = auto()  # unpin
    LOOK = auto()  # search
    REMOVED = auto()  # cleared, the clear
    YES = auto()  # yes, go ahead
    THANKS = auto()  # the one kind of REMARK that a yes may carry

    # A clear that keeps something.
    KEEP = auto()  # keep, except: what stays comes after it
    KEPT = auto()  # stays, 以外: what stays comes before it
    ONLY = auto()  # only: with it, "keep" needs no verb of clearing
    REST = auto()  # everything else
    LATEST = auto()  # last, most recent
    NUMBER = auto()  # one to ten, an entry for each, in order
    TURN = auto()  # turns, rounds
    SUMMARY = auto()  # a summary
    GIST = auto()  # the plan, our decisions: likely to be in the chat, and not in a file

    COMMON = auto()  # any other frequent word: tells the language, and is never taken for a typo

    # Given by the engine.
    QUOTE = auto()  # stands for quoted text or code
    REFERENCE = auto()  # m7
    NAME = auto()  # main.py, which is a PLACE too


VERBS = frozenset({Role.WIPE, Role.FORGET, Role.IGNORE})
ACTIONS = VERBS | {Role.RESTART, Role.RESET}
SPEECH = frozenset({Role.TALK, Role.SAID})
OBJECTS = SPEECH | {Role.CHAT, Role.RECORD, Role.CONTENT, Role.ALL, Role.EARLIER}
COURTESY = frozenset({Role.FILLER, Role.PLEASE, Role.ASK, Role.REMARK, Role.LINK, Role.SAVING})
GRAMMAR = frozenset({Role.OURS, Role.MINE, Role.POINTER, Role.SOURCE, Role.SPEAKER, Role.ASPECT})
OTHER_OBJECTS = frozenset({Role.THING, Role.PLACE})
HEDGES = frozenset({Role.NOT, Role.IF, Role.LATER, Role.REPORT, Role.GLOSS, Role.QUESTION})
NOT_NOW = HEDGES | {Role.BYGONE, Role.MENTION}
OTHER_VERBS = frozenset(
    {Role.LOOK, Role.UNDO, Role.REAPPLY, Role.EDIT, Role.CONDENSE, Role.PIN, Role.UNPIN}
)
# They describe what stays. No other check reads them.
KEPT_THINGS = frozenset(
    {Role.ONLY, Role.REST, Role.LATEST, Role.NUMBER, Role.TURN, Role.SUMMARY, Role.GIST}
)
# A word with the first role has the second too.
IMPLIED = {
    Role.BUT: Role.SO,
    Role.KEEP: Role.EXCEPT,
    Role.KEPT: Role.EXCEPT,
    Role.OUTPUT: Role.MESSAGE,
}
