"""Spells a regrouped expression around the operands that it keeps."""

from collections.abc import Callable

from codemotion.ir.sites import Site
from codemotion.languages.glsl.lowering.floor_rules import TRUNCATION
from codemotion.languages.glsl.lowering.regrouped_work import RegroupedForm
from codemotion.languages.glsl.lowering.regrouping import is_parenthesized
from codemotion.languages.glsl.lowering.regrouping_rules import Applied, Kept, Part, Slow
from codemotion.languages.glsl.rewriting.expression_printer import (
    ATOM,
    CHOICE,
    PRODUCT,
    SIGNED,
    SUM,
    Text,
)
from codemotion.languages.glsl.rewriting.unroll_and_specialize import kept_text
from codemotion.languages.glsl.types import Base, vector
from codemotion.source import Source

_BINDS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "": SIGNED}


def regrouped_text(
    form: RegroupedForm, source: Source, spell: Callable[[Site, bool], Text]
) -> Text:
    """`spell` is told whether one scalar may stand for a vector of equal lanes."""

    def of(part: Part, may_be_scalar: bool = False) -> Text:
        if isinstance(part, Kept):
            return Text(kept_text(part.span), _BINDS.get(part.operator, CHOICE))
        if isinstance(part, Slow):
            texts = [spell(site, may_be_scalar) for site in form.sites[part]]
            columns = ", ".join(each.text for each in texts)
            return Text(f"{part.type.name}({columns})") if part.type.is_matrix else texts[0]
        if len(part.operands) == 1:
            return _call(part, of(part.operands[0]))
        a, b = part.operands
        binds, left, right = _BINDS[part.operator], *(of(e, a.type == b.type) for e in (a, b))
        for kept, other, text in ((a, right, left), (b, left, right)):
            is_idle = part.operator == "*" and other.text == "1.0" and kept.type == part.type
            if is_idle and not found.is_assignment:  # what is left of `size / size`
                return text
        if found.is_assignment:
            return Text(f"{left.text} {part.operator}= {right.text}", binds)
        return Text(f"{left.at(binds)} {part.operator} {right.at(binds + 1)}", binds)

    found = form.found
    text = of(found.new)
    # Where the old text needed no parentheses, neither does a new one that binds as tightly.
    is_bare = not is_parenthesized(source[found.place.span])
    fits = is_bare and text.binds >= _BINDS.get(found.old.operator, ATOM)
    return Text(text.text, ATOM if fits else text.binds, found.new.type.size)


def _call(part: Applied, argument: Text) -> Text:
    if part.operator != TRUNCATION:
        return Text(f"{part.operator}({argument.text})")
    integer = vector(Base.INT, part.type.size)
    return Text(f"{part.type.name}({integer.name}({argument.text}))")
