import pytest

from ctxedit.router.choice import Chooser, RankedTurn, Why

FILLER = ["Start here.", "weather", "football", "cooking", "music", "gardens", "trains"]


def reasons(texts, prompt, budget=10, sizes=None):
    chooser = Chooser()
    for place, text in enumerate([*FILLER[:3], *texts, *FILLER[3:]]):
        chooser.add(RankedTurn((place, place + 1), (sizes or {}).get(text, 10), 1), [text])
    return chooser.choose(prompt, budget).reasons


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("We were painting fences", "Who painted the fence?"),
        ("def getUserName(self)", "where is the user name read?"),
        ("parse_config failed", "fix parseConfig"),
        ("我的猫叫小白", "小白是谁"),
        ("Пароль от сервера", "какой пароль?"),
    ],
)
def test_a_turn_is_found_by_its_words_in_any_spelling(text, prompt):
    found = reasons([text], prompt)
    assert found[3] is Why.MATCHES
    assert [why for why in found if why.is_sent] == [Why.FIRST, Why.MATCHES, *[Why.RECENT] * 2]


def test_the_answer_to_a_matching_question_comes_before_unrelated_turns():
    found = reasons(["Which breed is the dog?", "beagle"], "dog breed", budget=20)
    assert found[1:6] == [Why.UNRELATED] * 2 + [Why.MATCHES, Why.RELATED, Why.UNRELATED]


def test_the_best_match_goes_even_over_the_budget_and_nothing_else_does():
    found = reasons(["a kiwi log", "kiwi and other fruit"], "kiwi log", sizes={"a kiwi log": 99})
    assert found[3:5] == [Why.MATCHES, Why.NO_ROOM]


@pytest.mark.parametrize("prompt", ["Any feline news?", "Recap the music", "总结一下"])
def test_a_prompt_in_other_words_or_about_the_whole_chat_gets_everything(prompt):
    assert all(why.is_sent for why in reasons([], prompt))


def test_a_bare_follow_up_gets_the_latest_turns():
    assert [why.is_sent for why in reasons([], "Yes, go ahead")] == [1, 0, 0, 0, 1, 1, 1]
