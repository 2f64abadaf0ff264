"""The store keeps hashes of words, so a text must split the same whatever else it holds."""

from itertools import product

from ctxedit.core import words


def test_an_ascii_text_has_the_words_that_it_has_beside_another_script():
    text = "".join(f"a{chr(code)}B" for code in range(128))
    assert [*words.words_of(text), "é"] == words.words_of(f"{text} é")


def test_lines_are_searched_as_the_text_that_they_add_up_to(monkeypatch):
    monkeypatch.setattr(words, "_SEARCHED_CHARACTERS", 3)
    for sizes in product(range(5), repeat=4):
        lines = [letter * size for letter, size in zip("abcd", sizes, strict=True)]
        text = "\n".join(lines)
        assert words.searched_part(*lines) == (
            text if len(text) < 8 else f"{text[:3]}\n{text[-3:]}"
        )
