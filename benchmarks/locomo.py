"""How often the router keeps all of a question's evidence, on LoCoMo (Maharana et al., ACL 2024).

    python -m benchmarks.locomo path/to/locomo10.zip [--tuning]

The router gets each conversation as a chat, with one speaker as the user, and each question as the
next prompt. What it always keeps counts against the budget, and a choice that is over the budget
(as when it is unsure and sends everything) counts as a miss.
"""

import argparse
import json
import re
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing
from itertools import count, cycle, takewhile
from pathlib import Path

from ctxedit.core import tokens
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.router.choice import RECENT_TURNS
from ctxedit.service.routing import Router
from ctxedit.service.view import ConversationView

TUNING = ("26", "30", "41", "42", "43")
HELD_OUT = ("44", "47", "48", "49", "50")
SHARES = (0.10, 0.25, 0.50)
NEIGHBOURS = {-2: 0.25, -1: 0.5, 0: 1, 1: 0.5, 2: 0.25}


def read(archive, name):
    """Each utterance as speaker and words, and each question with the places of its evidence."""
    [path] = [path for path in archive.namelist() if path.endswith(f"/{name}.json")]
    data = json.loads(archive.read(path))
    sessions = takewhile(data.__contains__, (f"session_{n}" for n in count(1)))
    said = [utterance for session in sessions for utterance in data[session]]
    places = {utterance["dia_id"]: place for place, utterance in enumerate(said)}
    questions = [
        (qa["question"], {places[id] for id in qa["evidence"]})
        for qa in data["qa"]
        if qa["category"] <= 4 and qa.get("evidence") and places.keys() >= set(qa["evidence"])
    ]
    lines = [(u["speaker"], f"{u['text']} {u.get('blip_caption', '')}".strip()) for u in said]
    return lines, questions


def routed(texts):
    """The gateway's own turns, index and choice."""
    conversation, path = Conversation("locomo"), []
    sides = cycle([(Role.USER, Kind.USER), (Role.ASSISTANT, Kind.ANSWER)])
    for text, (role, kind) in zip(texts, sides, strict=False):
        message = Message(role, (Block(kind, text),))
        path.append(conversation.add(path[-1] if path else None, message))
    chat = ConversationView.of(conversation, path)
    chooser = Router().chooser(chat, len(path))
    always = sum(turn.tokens for turn in [chooser.turns[0], *chooser.turns[-RECENT_TURNS:]])

    def keep(question, budget):
        left_out = chooser.choose(question, budget - always).left_out
        return set(range(len(path))).difference(*(range(*turn.span) for turn in left_out))

    return keep


def filled(scores, sizes, budget):
    kept = set()
    for place in sorted(range(len(sizes)), key=lambda place: (-scores[place], -place)):
        if sizes[place] <= budget:
            kept.add(place)
            budget -= sizes[place]
    return kept


def bm25(index, question, length):
    query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
    found = dict(index.execute("SELECT rowid, -rank FROM said WHERE said MATCH ?", (query,)))
    return [found.get(place, 0) for place in range(length)]


def with_neighbours(scores):
    padded = [0, 0, *scores, 0, 0]
    places = range(2, len(scores) + 2)
    return [sum(padded[p + step] * share for step, share in NEIGHBOURS.items()) for p in places]


def measure(lines, questions, hits):
    texts = [f"{speaker}: {words}" for speaker, words in lines]
    sizes = list(map(tokens.estimate, texts))
    routers = {
        "Router": (routed(texts), sizes),
        "Router, no speaker names in the text": (
            routed([words for _, words in lines]),
            [tokens.estimate(words) for _, words in lines],
        ),
    }
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE said USING fts5 (text, tokenize='porter unicode61')")
        index.executemany("INSERT INTO said (rowid, text) VALUES (?, ?)", enumerate(texts))
        for question, evidence in questions:
            plain = bm25(index, question, len(texts))
            baselines = {
                "Most recent": range(len(texts)),
                "BM25": plain,
                "BM25 with neighbours": with_neighbours(plain),
            }
            for share in SHARES:
                for name, scores in baselines.items():
                    hits[name, share] += evidence <= filled(scores, sizes, share * sum(sizes))
                for name, (keep, own) in routers.items():
                    budget = int(share * sum(own))
                    kept = keep(question, budget)
                    hits[name, share] += evidence <= kept and sum(own[p] for p in kept) <= budget


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="locomo10.zip, from snap-research/locomo")
    parser.add_argument("--tuning", action="store_true", help="use the first five conversations")
    options = parser.parse_args()
    names, hits, total = TUNING if options.tuning else HELD_OUT, Counter(), 0
    try:
        with zipfile.ZipFile(options.archive) as archive:
            conversations = [read(archive, name) for name in names]
    except (OSError, zipfile.BadZipFile, ValueError, KeyError) as error:
        parser.error(f"cannot read LoCoMo from {options.archive} ({error})")
    for lines, questions in conversations:
        measure(lines, questions, hits)
        total += len(questions)
    print(f"Questions with all their evidence kept, of {total} in {', '.join(names)}.\n")
    print(f"| Method | {' | '.join(f'{share:.0%} of tokens' for share in SHARES)} |")
    print("|---" * (len(SHARES) + 1) + "|")
    for name in dict.fromkeys(name for name, _ in hits):
        print(f"| {name} | {' | '.join(f'{hits[name, s] / total:.1%}' for s in SHARES)} |")


if __name__ == "__main__":
    main()
