"""Turns a dotted path such as `state.light[0].half` into the registers that it names."""

from codemotion.languages.arb.binding_table import INDEX, INDICES, BindingNode, binding_tree
from codemotion.languages.arb.grammar import parse_path
from codemotion.languages.assembly.program import Register
from codemotion.source import ShaderError, Source, Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, one_of, quoted

_RANGES = ("parameter", "row")  # the kinds of index that an array may give as `a..b`


def parse_parameter(text: str, stage: Stage) -> Register:
    """The register of one parameter binding, such as `program.local[3]` or `state.fog.color`."""
    passage = Passage(Source(text, "<parameter>"), 0)
    path = parse_path(passage)
    if path.children[0] not in ("program", "state"):
        raise passage.expected("a 'program' or 'state' binding", path)
    return bind_whole(path.children, stage, passage)[0]


def bind(
    steps: list[Node], stage: Stage, passage: Passage, *, in_array: bool = False
) -> tuple[tuple[Register, ...], int]:
    """The registers of the binding that `steps` must begin with, and how many steps it takes."""
    node = binding_tree(stage)[steps[0]]
    indices: list[int] = []
    last = None  # of a range, which only the final index can be
    length = 1
    for step in steps[1:]:
        following = node.following.get(step if isinstance(step, str) else INDEX)
        if following is None:
            break
        if following.index_kind:
            first, last = _read_range(step, following, passage, in_array)
            indices.append(first)
        node = following
        length += 1
    if in_array and "row" in node.following and length == len(steps):
        node, last = node.following["row"].following[INDEX], 3  # a whole matrix
        indices.append(0)
    if node.binding is None:
        raise _incomplete(steps, length, node, stage, passage)
    if node.following and length < len(steps) and _is_misspelt(steps[length], node):
        raise _incomplete(steps, length, node, stage, passage)
    if last is None:
        return (node.binding.register(indices),), length
    *fixed, first = indices
    registers = (node.binding.register([*fixed, index]) for index in range(first, last + 1))
    return tuple(registers), length


def bind_whole(
    steps: list[Node], stage: Stage, passage: Passage, *, in_array: bool = False
) -> tuple[Register, ...]:
    """A binding with nothing after it, as in a declaration."""
    registers, length = bind(steps, stage, passage, in_array=in_array)
    if length < len(steps):
        binding = quoted(passage.text(steps[0], steps[length - 1]))
        raise passage.expected(f"the binding to end after {binding}", steps[length])
    return registers


def read_index(step: Node, allowed: range, passage: Passage) -> int:
    """The number in `[n]`."""
    if step.data != "index" or len(step.children) != 3:
        raise passage.expected("one constant index", step)
    return _bounded(step.children[1], allowed, passage)


def _read_range(
    step: Node, node: BindingNode, passage: Passage, in_array: bool
) -> tuple[int, int | None]:
    allowed = INDICES[node.index_kind]
    if step.data != "index" or len(step.children) == 3 or node.index_kind not in _RANGES:
        return read_index(step, allowed, passage), None
    if not in_array:
        raise passage.error(
            "a range can only be bound to an array, as in 'PARAM a[] = {...}'", step
        )
    first, last = (_bounded(number, allowed, passage) for number in step.children[1:3])
    if first > last:
        raise passage.error(f"this range runs backwards; did you mean '[{last}..{first}]'?", step)
    return first, last


def _bounded(number: Node, allowed: range, passage: Passage) -> int:
    index = passage.integer(number)
    if index not in allowed:
        kind = "an index" if allowed.step == 1 else f"a multiple of {allowed.step}"
        raise passage.expected(f"{kind} from 0 to {allowed[-1]}", number)
    return index


def _is_misspelt(step: Node, node: BindingNode) -> bool:
    """Whether a step is a misspelt word, such as `secondry`, and not a swizzle."""
    return isinstance(step, str) and len(step) > 4 and bool(did_you_mean(step, node.following))


def _incomplete(
    steps: list[Node], length: int, node: BindingNode, stage: Stage, passage: Passage
) -> ShaderError:
    so_far = quoted(passage.text(steps[0], steps[length - 1]))
    choices = one_of(["an index" if word == INDEX else f"'.{word}'" for word in node.following])
    if length == len(steps):
        return passage.error(f"expected {choices} after {so_far}", steps[0], steps[-1])
    step = steps[length]
    if not isinstance(step, str):
        return passage.expected(f"{choices} after {so_far}", step)
    if other := _stage_that_has(steps[: length + 1]):
        binding = quoted(passage.text(steps[0], step))
        return passage.error(f"{binding} exists in {other} programs, not in {stage} programs", step)
    if hint := did_you_mean(step, node.following):
        return passage.error(f"{so_far} has no {quoted(step)}{hint}", step)
    return passage.expected(f"{choices} after {so_far}", step)


def _stage_that_has(steps: list[Node]) -> Stage | None:
    for stage in Stage:
        following = binding_tree(stage)
        for step in steps:
            node = following.get(step if isinstance(step, str) else INDEX)
            if node is None:
                break
            following = node.following
        else:
            return stage
    return None
