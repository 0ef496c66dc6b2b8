"""Phrases that error messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

_LONGEST_WORD = 60
_MOST_CANDIDATES = 2000  # comparing words is slow, and a program can declare any number


def quoted(text: str) -> str:
    """The user's text in quotes, on one line, and cut short if it is long."""
    shown = " ".join(text[:_LONGEST_WORD].split())
    return f"'{shown}...'" if len(text) > _LONGEST_WORD else f"'{shown}'"


def one_of(choices: Sequence[str]) -> str:
    """`a, b or c`."""
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    """A clause to end a message with, or nothing if no candidate is close."""
    if len(word) > _LONGEST_WORD:
        return ""
    folded = {candidate.lower(): candidate for candidate in islice(candidates, _MOST_CANDIDATES)}
    matches = get_close_matches(word.lower(), folded, n=1, cutoff=0.7)
    return f"; did you mean {quoted(folded[matches[0]])}?" if matches else ""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
