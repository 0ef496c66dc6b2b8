"""Evaluates the expression of an `#if`, once its macros are expanded, with pcpp's evaluator."""

from functools import lru_cache

import pcpp

from codemotion.languages.glsl.preprocessing.lexer import Directive, integer_value
from codemotion.languages.glsl.preprocessing.macro_expansion import Token
from codemotion.source.wording import quoted

_TIGHTER_THAN_SHIFTS = {"+", "-", "*", "/", "%", "!", "~"}
_LOOSER = "<< >> < > <= >= == != & ^ | && || ? :"
_OPERATORS = {*_TIGHTER_THAN_SHIFTS, *_LOOSER.split(), "(", ")"}


def evaluate(tokens: list[Token], directive: Directive) -> bool:
    """A name that is left counts as zero."""
    texts = []
    for token in tokens:
        if token.text in _OPERATORS:
            texts.append(token.text)
        elif (number := integer_value(token.text)) is not None or token.word.kind == "name":
            texts.append(str(number or 0))
        else:
            raise directive.error(f"a condition takes whole numbers, not {quoted(token.text)}")
    try:
        return _holds(" ".join(_with_bounded_shifts(texts)))
    except ZeroDivisionError:
        raise directive.error("this condition divides by zero") from None
    except (SyntaxError, ArithmeticError, ValueError, TypeError, AttributeError):
        raise directive.error("this condition is not a whole expression") from None


@lru_cache(maxsize=1024)
def _holds(condition: str) -> bool:
    """An evaluator is slow to make, and threads cannot share one."""
    return bool(pcpp.Evaluator()(condition).value())


def _with_bounded_shifts(texts: list[str]) -> list[str]:
    """`a << b` as `a << ((b) & 63)`: pcpp would compute every bit of a huge shift."""
    output: list[str] = []
    depth = 0
    open_shifts: list[int] = []  # the depth of parentheses at each
    for text in [*texts, ""]:
        is_operand = text.isdigit() or text == "(" or text in _TIGHTER_THAN_SHIFTS
        if open_shifts and open_shifts[-1] == depth and not is_operand:
            open_shifts.pop()
            output.append(") & 63)")
        output.append(text)
        depth += (text == "(") - (text == ")")
        if text == "<<":
            open_shifts.append(depth)
            output.append("((")
    return output
