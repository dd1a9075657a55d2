"""Whether one text has been passed on inside another, however it was quoted on the way."""

import re

_ESCAPED_CHARACTER = re.compile(r"\\{1,8}u([0-9a-fA-F]{4})")
_LAYOUT = re.compile(r"\\{1,8}[nrt]|[\W_]")
_SENTENCE_END = re.compile(r'(?<=[.!?。])\s+|\n|"')
_SHORTEST_PIECE = 16
_LONGEST_PIECE = 60
_MOST_PIECES = 20


def squeezed(text: str) -> str:
    """Its letters and digits alone, which JSON, a repr and a change of layout all leave as is."""
    unescaped = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return _LAYOUT.sub("", unescaped).casefold()


def pieces_of(text: str) -> tuple[str, ...]:
    """Any one of these in a squeezed text shows that it was passed on, if only in part."""
    sentences = [squeezed(sentence) for sentence in _SENTENCE_END.split(text)]
    telling = [sentence for sentence in sentences if len(sentence) >= _SHORTEST_PIECE]
    if not telling:
        return (squeezed(text)[:_LONGEST_PIECE],)
    return tuple(sentence[:_LONGEST_PIECE] for sentence in telling[:_MOST_PIECES])


def quotes(squeezed_text: str, pieces: tuple[str, ...]) -> bool:
    return any(piece in squeezed_text for piece in pieces)
