"""Rules for what leaves no node in the tree, and so is only mentioned while it is read."""

from collections.abc import Iterator

from codemotion.languages.glsl.checking.rules import ALL, BEFORE_120, ES, Breach, GlslRule
from codemotion.languages.glsl.tree import MentionKind, Unit

_RULES = {
    MentionKind.REPEATED_MEMBER: GlslRule("there is already a member '{}'", severity="warning"),
    MentionKind.QUALIFIED_MEMBER: GlslRule(
        "'{}' is in a struct, so its only qualifier can be a precision"
    ),
    MentionKind.NESTED_STRUCT: GlslRule("a struct cannot be defined inside another", ALL - {110}),
    MentionKind.UNSIZED_ARRAY: GlslRule("the array '{}' needs a size", ES),
    MentionKind.LENGTH_CALL: GlslRule("there is no 'length()'", BEFORE_120),
    MentionKind.HIDDEN_CALL: GlslRule(
        "'{}' is a variable here, which hides the function", ALL - {110}
    ),
    MentionKind.LOCAL_PROTOTYPE: GlslRule("'{}' cannot be declared inside a function", ES),
    MentionKind.REDEFINED_MACRO: GlslRule(
        "the macro '{}' is already defined otherwise; #undef it first"
    ),
    MentionKind.MAYBE_REDEFINED_MACRO: GlslRule(
        "the macro '{}' may be defined otherwise already; #undef it first", severity="warning"
    ),
    MentionKind.RESERVED_MACRO: GlslRule("the macro '{}' starts with 'GL_', which is reserved"),
    MentionKind.REPEATED_MACRO_PARAMETER: GlslRule("the macro '{}' repeats a parameter"),
    MentionKind.TEXT_AFTER_DIRECTIVE: GlslRule("only a comment may follow #{}"),
    MentionKind.LATE_DIRECTIVE: GlslRule("#{} must come earlier in the text", severity="warning"),
}


def syntax_breaches(unit: Unit) -> Iterator[Breach]:
    for syntax, name, span in unit.mentions:
        if rule := _RULES.get(syntax):
            yield Breach(rule, span, name)
