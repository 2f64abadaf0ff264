"""The user's own words: no quotes or code, one spelling, cut into units."""

import re
import unicodedata

QUOTE = "\ufffc"
"""Stands where quoted text or code was."""

# People ask at the start or the end of a message; the middle of a long one is a paste.
_HEAD, _TAIL = 1500, 500

_IDEOGRAPHS = "\u3005\u3400-\u9fff"
_KANA = "\u3041-\u30fa\u30fc"
_HANGUL = "\uac00-\ud7a3"
_UNSPACED = _IDEOGRAPHS + _KANA + _HANGUL
# \w leaves out the vowel signs of Indic and South-East Asian scripts.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0eff\u1000-\u109f])"

UNIT = re.compile(rf"[{_UNSPACED}{QUOTE}]|{_LETTER}+(?:(?:_+|[./\\@](?=[a-z0-9]+\b)){_LETTER}+)*")
"""A word, a name such as main.py, or one character of a script that needs no spaces."""

SCRIPTS = {
    "latin": re.compile("[a-z]"),
    "cyrillic": re.compile("[\u0400-\u04ff]"),
    "han": re.compile(f"[{_IDEOGRAPHS}]"),
    "kana": re.compile(f"[{_KANA}]"),
    "hangul": re.compile(f"[{_HANGUL}]"),
}

# What is opened and never closed runs to the end, which also keeps the scan linear.
_QUOTED = re.compile(
    r"""
      (?P<fence>```|~~~|\"\"\"|''') .*? (?:(?P=fence)|\Z)
    | <!-- .*? (?:-->|\Z) | /\* .*? (?:\*/|\Z) | ~~(?=\w) .*? (?:~~|\Z)
    | <(?P<tag>[a-z][\w:-]{0,40}+)(?:\s[^<>]{0,300})?> .*? (?:</(?P=tag)>|\Z)
    | ^[ \t]*+ (?:>|//|\#|\$[ ]|\||--[ ]) [^\n]*
    | (?<=\n)(?:[ ]{4}|\t) [^\n]*
    | `[^`]*`? | (?<!\d)"[^"]*"? | [“„][^“”]*[“”]? | «[^»]*»? | »[^«]*«? | ‹[^›]*›?
    | 「[^」]*」? | 『[^』]*』? | 《[^》]*》? | 【[^】]*】? | \[[^\]]*\]? | \{[^}]*\}?
    | (?<![a-zà-ÿ0-9])['‘‚] (?:[^'‘’]|(?<=[a-z])['’](?=[a-z]))*+ ['‘’]?
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_OUTPUT_LINE = re.compile(
    r"\s|$|\$ |.{0,80}?(?:error|exception|traceback|\berr!|\bfail(?:ed|ure)\b|\d passed)(?!.*:$)"
    r"|[a-z][a-z ]{2,20}: .*\d"
)
_QUOTE_MARKS = re.compile("[\"'`‘’‚“”„«»‹›「」『』]")
_CHUNK = re.compile(r".{1,100}\S{0,50}", re.DOTALL)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f]")


def normalise(text: str) -> str:
    """One case, one width, one kind of line end."""
    # In chunks, because normalising takes quadratic time on a long run of combining marks.
    chunks = _CHUNK.findall(text.replace("´", "'"))
    text = "".join(unicodedata.normalize("NFKC", chunk) for chunk in chunks).casefold()
    return _INVISIBLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").strip()


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def without_quote_marks(text: str) -> str:
    """For the checks in which quoted text does count."""
    return _QUOTE_MARKS.sub(" ", normalise(text))


def after_output(message: str) -> tuple[str, str]:
    """The lines of a program's output that open the message, and the one line that follows."""
    output, _, last = normalise(message).rpartition("\n")
    is_output = len(output) < _HEAD and all(map(_OUTPUT_LINE.match, output.split("\n")))
    return (output, last) if output and is_output else ("", message)


def own_words(message: str) -> str:
    """The message, normalised, with QUOTE for all that is quoted, code, or deep in a paste."""
    text = _QUOTED.sub(QUOTE, normalise(message))
    if len(text) > _HEAD + _TAIL:
        return f"{text[:_HEAD]}{QUOTE}\n{QUOTE}{text[-_TAIL:]}"
    return text
