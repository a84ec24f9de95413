"""Fields that our schema lacks, such as those of a user's own build of Caffe. They travel as their text."""

from __future__ import annotations

import re
from typing import Any, Iterator

from google.protobuf import text_encoding

from pysenti.formats.schema import UNKNOWN, Message

STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
TOKEN = re.compile(rf"#.*|({STRING}|[\w.+-]+|\S)")
WRAPPED = re.compile(rf'(?m)^( *){UNKNOWN}: "(.*)"$')
OPENING, CLOSING = ("{", "<", "["), ("}", ">", "]")


def wrap_unknown(text: str, descriptor: Any) -> str:
    """The text with each unknown field as a string in the field UNKNOWN. The text must be valid."""
    tokens = [match for match in TOKEN.finditer(text) if match[1]]
    words = [match[1] for match in tokens]
    parts, copied_to = [], 0
    for first, end in _unknown_spans(words, 0, len(words), descriptor):
        # Caffe takes `a: b` and `a { }` with any spacing, so the field fits on one line without its comments.
        escaped = text_encoding.CEscape(" ".join(words[first:end]).encode(), as_utf8=False)
        parts += [text[copied_to : tokens[first].start()], f'{UNKNOWN}: "{escaped}"']
        copied_to = tokens[end - 1].end()
    return "".join(parts) + text[copied_to:]


def unwrap_unknown(text: str) -> str:
    return WRAPPED.sub(lambda line: line[1] + text_encoding.CUnescape(line[2]).decode(), text)


def unknown_texts(message: Message) -> Iterator[str]:
    for field, value in message.ListFields():
        if field.name == UNKNOWN:
            yield from value
        elif field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from unknown_texts(inner)


def unknown_fields(message: Message) -> list[str]:
    """Their names, in the message and in those inside it."""
    return [text.split()[0] for text in unknown_texts(message)]


def _unknown_spans(words: list[str], start: int, stop: int, descriptor: Any) -> Iterator[tuple[int, int]]:
    fields = descriptor.fields_by_name
    while start < stop:
        if words[start] in (",", ";"):
            start += 1
            continue
        field, value = fields.get(words[start]), start + 1 + (words[start + 1] == ":")
        end = _end_of_value(words, value)
        # Our schema has a blob's floats as bytes, so it cannot read weights that are written as text.
        is_known = field and field.name not in (UNKNOWN, "blobs")
        if is_known and field.enum_type and words[value].isidentifier():
            is_known = words[value] in field.enum_type.values_by_name
        if not is_known and UNKNOWN in fields:
            yield start, end
        elif is_known and field.message_type and words[value] != "[":
            yield from _unknown_spans(words, value + 1, end - 1, field.message_type)
        start = end


def _end_of_value(words: list[str], start: int) -> int:
    depth, end = 0, start
    while depth or end == start or (end < len(words) and words[end][0] in "\"'"):  # strings run together
        depth += (words[end] in OPENING) - (words[end] in CLOSING)
        end += 1
    return end
