from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.errors import BadInput
from evolver.text.files import read_text

WESTERN = "Zoë’s café — “5 €”\nGröße, déjà\n"
CHINESE = "问题,答案\n一个问题是什么？,北京\u2028上海\n"


def read(data, limit=10**7):
    Path("f.txt").write_bytes(data)
    return read_text("f.txt", limit=limit)


@pytest.mark.parametrize("text", [WESTERN, CHINESE])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends_read_alike(text, encoding, newline):
    assert read(text.replace("\n", newline).encode(encoding)) == text


@pytest.mark.parametrize(("text", "encoding"), [(WESTERN, "cp1252"), (CHINESE, "gb18030")])
def test_what_windows_saves_by_default(text, encoding):
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        'question,answer\n("numeric", "-5", "It is −5", 1),\n',
        "x" * 2**20 + "é" + "y" * 2**20,
    ],
    ids=["empty", "one sign among punctuation", "one letter in a long file"],
)
def test_utf_8_is_not_taken_for_another_encoding(text):
    assert read(text.encode()) == text


@pytest.mark.xfail(strict=True, reason="charset-normalizer finds another encoding likelier")
@pytest.mark.parametrize("text", ['{"question": "<1>", "answer": "<éé>"}\n', "q,a\nÉÈÀÇÔ,ÅÄÖ\n"])
def test_a_few_bytes_of_utf_8_that_are_mostly_signs_or_accents(text):
    assert read(text.encode()) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a\nb\0c" + b"d" * 50, "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "binary"),
        (b"PK\x03\x04rest", "workbook"),
        ("Привет, как дела? Всё хорошо".encode("cp1251"), "save it as UTF-8"),
        ("a\nbc".encode("utf-16")[:-1], "save it as UTF-8"),
        (b"x" * 101, "too large"),
    ],
)
def test_what_is_not_text_is_refused(data, cause):
    with pytest.raises(BadInput, match=cause):
        read(data, limit=100)


@pytest.mark.parametrize(("path", "cause"), [("nowhere", "no such file"), (".", "folder")])
def test_a_path_that_is_no_file(path, cause):
    with pytest.raises(BadInput, match=cause):
        read_text(path, limit=100)


@given(st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"\0\0\xfe\xff"]), st.binary())
def test_any_bytes_give_clean_text_or_a_cause(mark, data):
    try:
        text = read(mark + data)
    except BadInput as error:
        assert "f.txt" in str(error)
    else:
        assert not {"\0", "\r"} & set(text)
