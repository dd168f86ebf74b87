"""Edits change only the edited bytes, and concurrent edits merge only if they do not overlap."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daglens.inputs.errors import InputError
from daglens.services.text_edits import decode_editable_file, merge_texts

ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
]
CONTENTS = st.text("ač\u0a0d\x85\u2028😀\r\n", max_size=30).map(lambda text: f"# {text}")


@given(st.sampled_from(ENCODINGS), CONTENTS, st.data())
def test_inserting_character_changes_no_other_byte(bom_and_encoding, content, data):
    bom, encoding = bom_and_encoding
    indexes = [index for index in range(2, len(content) + 1) if content[index - 1 : index + 1] != "\r\n"]
    index = data.draw(st.sampled_from(indexes))
    expected_bytes = bom + f"{content[:index]}X{content[index:]}".encode(encoding)
    file = decode_editable_file(bom + content.encode(encoding))
    assert file.encode_text(decode_editable_file(expected_bytes).text) == expected_bytes


@given(CONTENTS, st.text("ač\n", max_size=20))
def test_saved_file_has_submitted_text(content, text):
    assert decode_editable_file(decode_editable_file(content.encode()).encode_text(text)).text == text


@pytest.mark.parametrize(
    ("content", "text", "expected_content"),
    [
        (b"a\r\nb\nc\r\n", "a\nb\nnew\nc\n", b"a\r\nb\nnew\nc\r\n"),
        (b"a\r\nb\nc\r\n", "new\na\nc\n", b"new\r\na\r\nc\r\n"),
        (b"a\nb\r\nc", "a\nb\nc\nnew", b"a\nb\r\nc\r\nnew"),
        (b"a\nb\r\nc\n", "a\nb", b"a\nb"),
        (b"a\rb\n\nc", "a\n\nc", b"a\r\rc"),
        (b"", "a\n", b"a\n"),
    ],
)
def test_each_line_keeps_its_ending(content, text, expected_content):
    assert decode_editable_file(content).encode_text(text) == expected_content


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("a\r\n# Grüße".encode("latin-1"), "line 2 is not valid UTF-8"),
        ("a\nb".encode("utf-16") + b"x", "line 2 is not valid UTF-16-LE"),
        (b"steps:\n\n\0", "line 3 has a NUL character"),
    ],
)
def test_file_that_cannot_round_trip_is_rejected(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        decode_editable_file(content)


@pytest.mark.parametrize(
    ("first", "second", "expected_text"),
    [
        ("A b c", "a b C", "A b C"),
        ("b c", "a b c d", "b c d"),
        ("A b c", "A b C", "A b C"),
        ("a X c", "a Y c", None),
        ("A b c", "a B c", None),
        ("a b c X", "a b c Y", None),
    ],
)
def test_merge_texts(first, second, expected_text):
    merged_text = merge_texts("a\nb\nc", first.replace(" ", "\n"), second.replace(" ", "\n"))
    assert merged_text == (expected_text and expected_text.replace(" ", "\n"))
