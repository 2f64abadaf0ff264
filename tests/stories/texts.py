"""What users, models and tools write: random words around marker words that occur nowhere else."""

import re
from functools import lru_cache
from itertools import count

LETTERS = "abcdefghiklmnoprstuv"
MARKER = re.compile(f"zq[{LETTERS}]{{8}}")
# Has no factor in common with 20, so multiplying by it gives each number a word of its own.
SCRAMBLE = 15_821_670_109
MARKERS_PER_STORY = 2000

ENGLISH = (
    "the a of to in and is for with on garden invoice river train budget recipe winter meeting"
    " letter bridge doctor ticket engine market island window coffee museum contract harbour"
    " needs shows takes brings finds costs opens follows early late green small heavy quiet"
)
OTHER_LANGUAGES = [
    "el la de en y para jardín factura río tren mañana reunión carta médico café pequeño está",
    "der die und mit für Garten Rechnung Fluss Zug Brücke Ärztin Straße früh groß öffnet Küche",
    "и в на для сад счёт река поезд зима встреча письмо мост врач билет рано тихий открывает",
    "花园 发票 河流 火车 预算 冬天 会议 医生 市场 咖啡 需要 显示 打开 安静 的 和 在 很 我们",
    "庭 請求書 川 電車 予算 冬 会議 手紙 医者 コーヒー ひらく しずか です の と は を ある",
    "في من على حديقة فاتورة نهر قطار شتاء اجتماع رسالة جسر طبيب سوق قهوة صغير هادئ يفتح",
]
AWKWARD = ['"as is"', "C:\\notes\\new", "<b>5 & 6</b>", "🙂", "`x = {1: 2}`", "50%\tmore"]

SYSTEMS = ["You are a careful assistant.", "你是一位乐于助人的助手。"]
TASK_LIKE_SYSTEMS = [
    "You are a tutor. End each message with a follow-up question.",
    "Begin each answer with a title, and a summary of the conversation so far.",
]
GREETING = ("You are my travel agent.", "Sure. Where to?")
CONTINUE = ["continue", "go on", "继续"]
STOCK_ANSWERS = ["OK.", "Done.", "好的。"]

CLEAR = [
    "Clear everything above",
    "Clear everything above, then tell me a joke",
    "Clear everything above, then tell me about {}",
    "清空上下文，然后讲个笑话",
]
EXCLUDE = ["Forget what I said about my salary", "Exclude that message from the context"]
EDIT = "Change my earlier message to say {}"
UNDO = ["Undo that", "Bring it back"]

SIDE_TASKS = [
    "Write a title for this chat.",
    "Summarize this conversation so far.",
    'Guess what the person will type next. Answer as {"follow_ups": []}.',
    "Pick three labels for the exchange below.",
    "Which look-ups would help here?",
    "给下面的内容起个名字。",
    "Was sollte man sich davon merken?",
    "",
]
SPEAKERS = [
    {"user": "USER: ", "assistant": "ASSISTANT: ", "tool": "TOOL: "},
    {"user": "Human:\n", "assistant": "AI:\n", "tool": "Output:\n"},
    {"user": "问：", "assistant": "答：", "tool": "工具："},
    {"user": "- ", "assistant": "- ", "tool": "- "},
]
RETRIEVAL_RULES = "Answer the question from the material below.\n" + "".join(
    f"- Rule {n}: if the material does not settle a point, say so, and cite passages by number.\n"
    for n in range(12)
)


@lru_cache(1024)
def markers_in(text):
    return frozenset(MARKER.findall(text))


class Writer:
    """Writes one story's texts. No two stories share a marker."""

    def __init__(self, seed, rng):
        self._numbers = count(seed * MARKERS_PER_STORY)
        self._words = (rng.choice(OTHER_LANGUAGES) if rng.random() < 0.4 else ENGLISH).split()
        self._space = "" if "花园" in self._words or "庭" in self._words else " "

    def marker(self):
        number = (next(self._numbers) + 1) * SCRAMBLE
        return "zq" + "".join(LETTERS[number // 20**place % 20] for place in range(8))

    def replacement(self):
        """A unique word that is not a marker."""
        return "new" + self.marker()[2:]

    def sentence(self, rng, length, marked=True):
        words = rng.choices(self._words, k=length)
        if marked:
            words.insert(rng.randint(0, length), self.marker())
        return self._space.join(words) + ("." if self._space else "。")

    def text(self, rng):
        """A few words, two sentences, or several lines with characters that need escaping."""
        size = rng.random()
        if size < 0.35:
            return self.sentence(rng, rng.randint(1, 4))
        if size < 0.75:
            return " ".join(self.sentence(rng, rng.randint(4, 10)) for _ in range(2))
        lines = [self.sentence(rng, rng.randint(8, 20), n % 2 == 0) for n in range(5)]
        lines[rng.randrange(5)] += " " + rng.choice(AWKWARD)
        return rng.choice(["\n", "\n\n", "\n- "]).join(lines)
