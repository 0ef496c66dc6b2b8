"""The few shapes of host code that matter here, under the names that the grammars give them."""

import re
from typing import NamedTuple

from codemotion.embedded.grammars import Node


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


LITERALS = _types(
    "string template_string string_literal raw_string_literal multiline_string_literal "
    "line_string_literal multi_line_string_literal"
)
NAMES = _types(
    "identifier simple_identifier shorthand_property_identifier type_identifier "
    "property_identifier private_property_identifier field_identifier "
    "shorthand_property_identifier_pattern"
)
MEMBERS = _types(
    "member_expression attribute field_access field_expression navigation_expression "
    "qualified_identifier"
)
SUBSCRIPTS = _types("subscript_expression subscript array_access index_expression")
CALLS = _types(
    "call_expression new_expression call method_invocation object_creation_expression "
    "explicit_constructor_invocation constructor_invocation constructor_delegation_call "
    "message_expression"
)
ARRAYS = _types(
    "array list tuple array_literal initializer_list array_initializer collection_literal"
)
RECORDS = ARRAYS | _types("object dictionary dictionary_literal")
ARGUMENTS = _types("arguments argument_list value_arguments")
FUNCTIONS = _types(
    "function_declaration function_definition function_expression arrow_function lambda "
    "method_definition method_declaration constructor_declaration init_declaration "
    "secondary_constructor lambda_expression lambda_literal generator_function_declaration"
)
CLASSES = _types(
    "class class_declaration abstract_class_declaration class_definition class_specifier "
    "struct_specifier object_declaration enum_declaration interface_declaration"
)
BODIES = _types(
    "program module source_file translation_unit statement_block compound_statement block "
    "statements class_body field_declaration_list declaration_list preproc_if preproc_ifdef "
    "preproc_else"
)
SPREADS = _types("spread_element dictionary_splat")
SELF = _types("this self Self cls")
PARAMETER_LISTS = _types("formal_parameters parameters parameter_list function_value_parameters")
_WRAPPERS = _types(
    "parenthesized_expression as_expression satisfies_expression non_null_expression "
    "user_defined_literal directly_assignable_expression pattern variable_declaration "
    "interpolated_expression await_expression pointer_expression"
)
_CHOICES = _types("ternary_expression conditional_expression if_expression")
_LABELLED = _types("pair keyword_argument value_argument initializer_pair")
_ONLY_GROUPS = ARGUMENTS | SPREADS | _LABELLED | _types("call_suffix dotted_name object_pattern")
_DECLARES = re.compile(
    r"(?:declarator|declaration|parameters?|specifier)$|^(?:assignment_pattern|value_argument_label"
    r"|import_(?:clause|statement|from_statement)|export_statement|preproc_\w+)$"
)
_TESTS = _types(
    "if_statement while_statement assert_statement condition_clause unary_expression not_operator "
    "prefix_expression sizeof_expression"
)
_TEST_OPERATORS = _types("== != === !== < > is && and <<")
_SUPERCLASS = re.compile(r"(?:\bextends|:|\()\s*(?:public\s+)?(?:\w+(?:\.|::))*(\w+)")


class CallItem(NamedTuple):
    """An argument of a call, or a member of an object or an array."""

    label: str  # empty if it has only its position
    value: Node


class HostCall(NamedTuple):
    name: str  # with what qualifies it, as in `GlProgram.from`
    receiver: Node | None
    items: list[CallItem]

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]


def text_of(node: Node) -> str:
    return str(node.text.decode())


def parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if "comment" not in child.type]


def unwrapped(node: Node) -> Node:
    while parts := parts_of(node) if node.type in (*_WRAPPERS, "tuple_expression") else ():
        if node.type == "tuple_expression" and parts[1:]:
            break
        node = parts[0]
    return node


def operator_of(node: Node) -> str:
    """Of a binary expression."""
    children = [child for child in node.children if "comment" not in child.type]
    is_binary = len(children) == 3 and children[0].is_named and children[2].is_named
    return text_of(children[1]) if is_binary else ""


def summands(node: Node) -> list[Node]:
    """The operands of a concatenation, in order. Any other node is its own only one."""
    found, pending = [], [node]
    while pending:
        node = unwrapped(pending.pop())
        if node.type == "concatenated_string" or operator_of(node) == "+":
            pending += reversed([each for each in parts_of(node) if text_of(each) != "+"])
        else:
            found.append(node)
    return found


def alternatives(node: Node) -> list[Node]:
    """The values that a conditional expression chooses from. Any other node has none."""
    parts = parts_of(node)
    if node.type in _CHOICES and len(parts) == 3:
        is_python = any(child.type == "if" for child in node.children[1:])
        return [parts[0], parts[2]] if is_python else parts[1:]
    return [parts[0], parts[-1]] if operator_of(node) in ("||", "??", "?:", "or") else []


def member_of(node: Node) -> tuple[Node, str] | None:
    """The object and the name in `a.b`, `a::b` or `a["b"]`. The name of `a[i]` is empty."""
    parts = parts_of(node)
    if node.type in SUBSCRIPTS and parts[1:]:
        return parts[0], label_of(parts[-1]) if parts[-1].type in LITERALS else ""
    if node.type in MEMBERS and parts[1:]:
        return parts[0], re.split(r"[.:\s]+", text_of(parts[-1]))[-1]
    return None


def label_of(node: Node, marks: str = "\"'.") -> str:
    return text_of(node).strip(marks)


def is_record(node: Node) -> bool:
    """Whether it lists values with no callee of its own, as C++ does in `Shader s(a, b);`."""
    if node.type == "parameter_list":
        return all(len(parts_of(part)) == 1 for part in parts_of(node))
    return node.type in RECORDS or (node.type == "argument_list" and node.parent.type not in CALLS)


def assignment_of(node: Node) -> tuple[Node, Node | None] | None:
    """The target and the value of a declaration or an assignment. `+=` has no one value."""
    if node.type in _LABELLED or "parameter" in node.type or "assignment_pattern" in node.type:
        return None
    children = [child for child in node.children if "comment" not in child.type]
    sign = next((at for at, child in enumerate(children) if child.type in ("=", "+=")), 0)
    if not 0 < sign < len(children) - 1:
        return None
    fields = map(node.child_by_field_name, ("name", "left", "target", "declarator", "property"))
    target = unwrapped(next(filter(None, fields), children[sign - 1]))
    return target, children[sign + 1] if children[sign].type == "=" else None


def parameters_of(function: Node) -> list[tuple[str, Node | None]]:
    """The name and the default value of each."""
    holder = function
    while inner := holder.child_by_field_name("declarator"):
        if any(part.type in PARAMETER_LISTS for part in parts_of(holder)):
            break
        holder = inner
    listed = next((part for part in parts_of(holder) if part.type in PARAMETER_LISTS), None)
    nodes = parts_of(listed or function)
    if lone := function.child_by_field_name("parameter"):
        return [(text_of(lone), None)]
    found = []
    for node in (each for each in nodes if listed or each.type == "parameter"):
        signs = [each for each in (*node.children, node.next_sibling) if each and each.type == "="]
        names = [each for each in parts_of(node) if each.type in NAMES - {"type_identifier"}]
        name = name_of(node) or name_of(names[0] if names else None)
        if name != "self" and (node.type in NAMES or "parameter" in node.type or signs):
            found.append((name, signs[0].next_named_sibling if signs else None))
    return found


def items_of(node: Node) -> list[CallItem]:
    if node.type == "message_expression":
        parts = parts_of(node)[1:]
        return [CallItem(text_of(a), b) for a, b in zip(parts[::2], parts[1::2], strict=False)]
    items = []
    for part in parts_of(node):
        inner = parts_of(part)
        if part.type in _LABELLED and inner:
            items.append(CallItem(label_of(inner[0]) if inner[1:] else "", inner[-1]))
        elif part.type == "parameter_declaration" and inner:  # C++ reads `Shader s(a, b);` so
            items.append(CallItem("", inner[0]))
        else:
            is_shorthand = part.type == "shorthand_property_identifier"
            items.append(CallItem(text_of(part) if is_shorthand else "", part))
    return items


def call_of(node: Node) -> HostCall | None:
    if node.type not in CALLS or not (parts := parts_of(node)):
        return None
    if node.type == "message_expression":
        return HostCall(text_of(parts[1]) if parts[1:] else "", parts[0], items_of(node))
    suffix = next((part for part in parts if part.type == "call_suffix"), node)
    arguments = next((part for part in parts_of(suffix) if part.type in ARGUMENTS), None)
    if arguments is None:
        is_tagged = parts[-1].type == "template_string"
        items = [CallItem("", parts[-1])] if is_tagged else []
        return HostCall(text_of(parts[0])[-80:], None, items)
    member = member_of(parts[0])
    receiver = node.child_by_field_name("object") or (member and member[0])
    head = node.text[: arguments.start_byte - node.start_byte][-80:].decode()
    words = re.findall(r"\w+", re.sub(r"<[^<>]*>\s*$", "", head))[-2:]
    if words[:1] == ["super"] or words[-1:] in (["super"], ["__init__"]):
        words = [superclass_of(node)]
    elif words in (["this"], ["self", "init"]):
        words = [name_of(enclosing(node, CLASSES))]
    return HostCall(".".join(words), receiver, items_of(arguments))


def taker_of(node: Node) -> Node:
    """The call, object or other syntax that gets the value. A method's call gets its receiver."""
    taker = node.parent
    while not is_record(taker) and (
        taker.type in _ONLY_GROUPS
        or (taker.type == "parameter_declaration" and is_record(taker.parent))
        or (taker.type in MEMBERS and taker.parent.type in CALLS and not taker.prev_named_sibling)
    ):
        taker = taker.parent
    return taker


def is_label(node: Node) -> bool:
    """Whether it is the name of an argument, of a member or of a callee, and so has no value."""
    parent = node.parent
    if parent.type in MEMBERS:
        return bool(node != parts_of(parent)[0])
    if call := call_of(parent):
        return node not in (call.receiver, *(item.value for item in call.items))
    return parent.type in _LABELLED | {"pair_pattern"} and node != parts_of(parent)[-1]


def is_key_of_pattern(node: Node) -> bool:
    is_renamed = node.parent.type == "pair_pattern" and is_label(node)
    return is_renamed or bool(node.type == "shorthand_property_identifier_pattern")


def is_default_value(node: Node) -> bool:
    """Swift writes it beside its parameter, where other languages write it inside."""
    return bool(node.prev_named_sibling and node.prev_named_sibling.type == "parameter")


def is_assigned_to(node: Node) -> bool:
    """Whether it is the target of an assignment or a declaration, or a part of one."""
    while (parent := node.parent) and parent.type not in BODIES:
        if assignment := assignment_of(parent):
            return bool(node.start_byte < assignment[0].end_byte)
        node = parent
    return False


def returns(node: Node) -> bool:
    return node.type in FUNCTIONS or bool(node.children and node.children[0].type == "return")


def only_declares(node: Node) -> bool:
    """Whether it declares, imports or exports the names in it."""
    return bool(_DECLARES.search(node.type)) and not is_record(node)


def only_tests(node: Node) -> bool:
    """Whether it compares, prints or branches on its operands, and hands none of them on."""
    return node.type in _TESTS or operator_of(node) in _TEST_OPERATORS


def is_statement(node: Node) -> bool:
    return node.parent is None or node.parent.type in BODIES | {"expression_statement"}


def enclosing(node: Node, types: frozenset[str]) -> Node | None:
    while (node := node.parent) and node.type not in types:
        pass
    return node


def name_of(declaration: Node | None) -> str:
    """Of a class or a function."""
    while declaration and declaration.type not in NAMES:
        fields = map(declaration.child_by_field_name, ("name", "declarator"))
        inner = parts_of(declaration)[-1:] if declaration.type == "reference_declarator" else []
        declaration = next(filter(None, [*fields, *inner]), None)
    return text_of(declaration) if declaration else ""


def superclass_of(node: Node) -> str:
    owner = enclosing(node, CLASSES)
    found = owner and _SUPERCLASS.search(text_of(owner).partition("{")[0].partition("\n")[0])
    return found[1] if found else ""
