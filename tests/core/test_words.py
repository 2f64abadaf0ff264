"""The store keeps hashes of words, so a text must split the same whatever else it holds."""

from ctxedit.core import words


def test_an_ascii_text_has_the_words_that_it_has_beside_another_script():
    text = "".join(f"a{chr(code)}B" for code in range(128))
    assert [*words.words_of(text), "é"] == words.words_of(f"{text} é")
