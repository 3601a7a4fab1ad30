import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloudletbench.text.files import FileError, decode

PLAIN = ["0 0.5 0.5 0.1 0.1", "5", "kind: Experiment", "a;b", '{"a": 1}', "# coding: latin-1"]
WESTERN = ["café crème", "Tür", "niño", "ação", "500µs", "“x”", "€", "½", "1\xa0204,5"]
OTHER = ["№", "кошка", "猫", "🚀", "Łódź"]


def texts(words):
    return st.lists(st.sampled_from(words), min_size=1, max_size=6).map("\n".join)


@given(texts(PLAIN + WESTERN + OTHER), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
@example("5\n" * 200_000 + "é", "utf-8")
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    assert decode(text.encode(encoding), "a") == text


@given(texts(PLAIN + WESTERN))
@example("5\n" * 200_000 + "é\n")
def test_windows_1252_is_never_taken_for_another_code_page(text):
    assert decode(text.encode("cp1252"), "a") == text


@pytest.mark.parametrize("content", [b"5\r\n6\r\n\x1a", b"5\r6\r", b"5\r\r\n\xef\xbb\xbf6\n"])
def test_line_ends_and_marks_are_made_plain(content):
    assert decode(content, "a") == "5\n6\n"


def test_what_is_no_text_is_refused():
    with pytest.raises(FileError, match="a: this is not text"):
        decode(b"PK\3\4\0\0\x81\x90" * 9, "a")
