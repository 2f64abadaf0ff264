"""Other ways of shortening a history, to measure ctxedit against. See `recordings` for the form."""

from benchmarks.recordings import blocks_in, needs, size, text_in

NEWEST_RESULTS = 10


def nothing(_recording, _preamble):
    return lambda history, _pause: history


def masking(_recording, _preamble, batch=0):
    """Only the newest results are sent (arXiv 2508.21433), or that once `batch` tokens are due."""
    hidden = {}

    def policy(history, _pause):
        results = [block for block in blocks_in(history) if block["type"] == "tool_result"]
        due = [block for block in results[:-NEWEST_RESULTS] if _id(block) not in hidden]
        if sum(size(text_in(block)) for block in due) > batch:
            hidden.update(dict.fromkeys(map(_id, due), "[left out]"))
        return _with(history, hidden)

    return policy


def foresight(recording, _preamble):
    """Knows every later call, and keeps just what those need of each bulky call and result."""
    ahead = [needs(message) for message in recording if message["role"] == "assistant"]
    hidden = {}

    def policy(history, _pause):
        older = (block for block in blocks_in(history[:-6]) if block["type"] != "text")
        due = {_id(b): t for b in older if _id(b) not in hidden and len(t := text_in(b)) > 400}
        if len(ahead) > 12 and sum(map(size, due.values())) > 10_000:
            wanted = set().union(*ahead)
            for id, text in due.items():
                own = sorted(need for need in wanted if need in text)
                wanted.difference_update(own)
                hidden[id] = "\n".join(own)
        del ahead[0]
        return _with(history, hidden)

    return policy


def _id(block):
    return block.get("id"), block.get("tool_use_id")


def _with(history, texts):
    def changed(block):
        text = texts[_id(block)]
        return block | ({"input": {"text": text}} if "input" in block else {"content": text})

    return [
        message | {"content": [changed(b) if _id(b) in texts else b for b in message["content"]]}
        for message in history
    ]
