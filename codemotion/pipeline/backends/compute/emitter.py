"""Writes kernels from value graphs, through a template for the loops and a syntax for the API.

No parameter is in the text, nor any size or boundary mode but those that `strips.jinja` names. They
arrive in `numbers`: first the whole numbers that the template names, then the bits of the
parameters, then any tables.
A template declares a variable by calling its type, as in `{{ int("x") }} = 0;`.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.pipeline.backends.compute.syntax import TYPES, KernelSignature, Syntax
from codemotion.pipeline.kernel import CHANNEL, Kernel, Tap

_TEMPLATES = Environment(
    loader=PackageLoader("codemotion.pipeline.backends.compute"),
    undefined=StrictUndefined,
    autoescape=False,
)
_TEMPLATES.filters["prefixed"] = lambda number, prefix: f"{prefix}{number}"
_CONDITIONS = {
    ops.LESS: "{0} < {1}",
    ops.AT_LEAST: "{0} >= {1}",
    ops.EQUAL: "{0} == {1}",
    ops.NOT: "{0} == {zero}",
}


class Launch(NamedTuple):
    """One launch of a kernel, ready to be enqueued through OpenCL or WebGPU."""

    source: str
    signature: KernelSignature
    parts: tuple[NDArray[np.int32], ...]  # kept apart, so that cached launches share their tables
    is_double: bool

    @property
    def numbers(self) -> NDArray[np.int32]:
        return np.concatenate(self.parts)

    @property
    def words(self) -> int:
        return sum(map(len, self.parts))

    @property
    def groups(self) -> int:
        """Their count is the first of the numbers."""
        return int(self.parts[0][0])


def make_launch(
    template: str,
    syntax: Syntax,
    signature: KernelSignature,
    named: Mapping[str, int],
    parameters: Sequence[float],
    tables: Mapping[str, NDArray[np.int32]],
    **details: Any,
) -> Launch:
    """A table's name is for the index of its middle. Tables start where a float64 could."""
    start = len(named) + len(tables) + len(parameters) * (1 + syntax.is_double)
    gap = np.zeros(start % 2, np.int32)
    starts = accumulate(map(len, tables.values()), initial=start + len(gap))
    named = {
        **named,
        **{n: at + len(tables[n]) // 2 for n, at in zip(tables, starts, strict=False)},
    }
    source = _emit(template, syntax, signature, tuple(named), len(parameters), **details)
    bits = np.array(parameters, np.float64 if syntax.is_double else np.float32).view(np.int32)
    head = np.array(list(named.values()), np.int32)
    return Launch(source, signature, (head, bits, gap, *tables.values()), syntax.is_double)


@lru_cache(maxsize=256)
def _emit(
    template: str,
    syntax: Syntax,
    signature: KernelSignature,
    numbers: tuple[str, ...],
    parameters: int,
    **details: Any,
) -> str:
    head = [f"{syntax.declare('int', name)} = numbers[{n}];" for n, name in enumerate(numbers)]
    for n in range(parameters):
        head.append(f"{syntax.declare('float', f'p{n}')} = {syntax.parameter(len(numbers), n)};")
    if "channels" in details:
        head.append(f"{syntax.declare('int', 'channels')} = {details['channels']};")
    body = _TEMPLATES.get_template(f"{template}.jinja").render(
        s=syntax,
        W=syntax.width,
        arrays=signature.arrays,
        outputs=signature.outputs,
        items=signature.items,
        barrier=syntax.barrier * (signature.items > 1),
        formula=partial(_formula, syntax),
        **{kind: partial(syntax.declare, kind) for kind in TYPES},
        **details,
    )
    return _indented(syntax.program(signature, "\n".join([*head, body])))


def _formula(
    syntax: Syntax, kernel: Kernel, result: str, first_parameter: int, caller: Callable[[Tap], str]
) -> str:
    """Statements that declare the results, as `result` with a number.

    The template's `caller` gives the vector of a tap, and it declares `channel` if that is read.
    """
    uses = Counter(arg for node in kernel.nodes for arg in node.args) + Counter(kernel.outputs)
    products = {}  # for each sum that becomes an fma, its product and its addend
    for node in kernel.nodes:
        if node.op is ops.ADD and syntax.has_fma:
            for product, addend in (node.args, node.args[::-1]):
                if product.op is ops.MULTIPLY and uses[product] == 1:
                    products[node] = product, addend
    contracted = {product for product, _ in products.values()}
    terms: dict[Node, str] = {}
    lines: list[str] = []
    for node in kernel.nodes:
        if node in contracted:
            continue
        if node.op is ops.UNIFORM:
            terms[node] = syntax.splat(f"p{first_parameter + node.data.lane}")
            continue
        if node.op is ops.CONSTANT:
            text = syntax.splat(syntax.literal(node.data.value))
        elif node.op is CHANNEL:
            text = "channel"
        elif node.op is ops.SAMPLE:
            text = caller(node.data).strip()
        elif node in products:
            product, addend = products[node]
            text = f"fma({', '.join(terms[arg] for arg in (*product.args, addend))})"
        else:
            text = _operation(syntax, node, [terms[arg] for arg in node.args])
        terms[node] = f"{result}_term{len(lines)}"
        lines.append(f"{syntax.declare('Vector', terms[node])} = {text};")
    for number, node in enumerate(kernel.outputs):
        lines.append(f"{syntax.declare('Vector', f'{result}{number}')} = {terms[node]};")
    return "\n".join(lines)


def _operation(syntax: Syntax, node: Node, args: list[str]) -> str:
    zero, one = syntax.splat(syntax.literal(0)), syntax.splat(syntax.literal(1))
    if node.op is ops.RECIPROCAL:
        return f"{one} / {args[0]}"
    if node.op is ops.EQUAL and node.args[0] is node.args[1]:
        return syntax.choose(syntax.is_nan(args[0]), zero, one)
    if node.op in _CONDITIONS:
        return syntax.choose(_CONDITIONS[node.op].format(*args, zero=zero), one, zero)
    choices = {ops.SELECT: args[1:], ops.AND: [args[-1], zero], ops.OR: [one, args[-1]]}
    if node.op in choices:
        return syntax.choose(f"{args[0]} != {zero}", *choices[node.op])
    return syntax.operations[node.op].format(*args)


def _indented(text: str) -> str:
    depth, lines = 0, []
    for line in filter(None, map(str.strip, text.splitlines())):
        depth -= line[0] in "})"
        lines.append(f"{'    ' * depth}{line}\n")
        depth += line[-1] in "{("
    return "".join(lines)
