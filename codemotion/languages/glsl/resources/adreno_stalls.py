"""Counts the `nop`s that an Adreno 3xx needs between an instruction and one that reads its result.

They count as instructions. So work off the longest chain often takes the place of a `nop`, and
moving it saves nothing, while shortening that chain saves more than the work itself. The delays
are those of `ir3_delay.c` in Mesa. The order here is always the longest chain first, which Mesa's
only approaches. The delays ahead of branches, kills and indexed reads are left out.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from enum import Enum, auto
from heapq import heappop, heappush
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values
from codemotion.languages.glsl.resources.linker_motion import LinkerMotion


class _Category(Enum):
    ARITHMETIC = auto()
    SPECIAL = auto()  # curves and lookups, whose readers wait on a flag instead


_ALU, _SFU = _Category.ARITHMETIC, _Category.SPECIAL
_TO_ARITHMETIC, _TO_SPECIAL, _TO_ADDEND = 3, 6, 1  # instructions in between
_MODIFIERS = (ops.NEGATE, ops.INTEGER_NEGATE, ops.ABSOLUTE, ops.SATURATE, ops.NOT, ops.VARIANT)
_SEQUENCES: Mapping[ops.Operation, Sequence[_Category]] = {
    **dict.fromkeys((ops.CONSTANT, ops.UNIFORM, ops.UNDEFINED, *_MODIFIERS), ()),
    **dict.fromkeys((ops.RECIPROCAL, ops.INVERSE_ROOT, ops.ROOT, ops.EXP2, ops.LOG2), (_SFU,)),
    **dict.fromkeys((ops.SINE, ops.COSINE), (_ALU, _ALU, _ALU, _ALU, _SFU)),
    **dict.fromkeys((ops.FRACTION, *ops.COMPARISONS), (_ALU, _ALU)),
    ops.POWER: (_SFU, _ALU, _SFU),
    ops.EXP: (_ALU, _SFU),
    ops.LOG: (_SFU, _ALU),
}


class _Issued(NamedTuple):
    category: _Category
    delays: Mapping[int, int]  # after each earlier instruction that it reads


def adreno_stalls(linked: LinkerMotion) -> int:
    program = _Selection(linked).program
    readers: dict[int, list[tuple[int, int]]] = defaultdict(list)
    chains = [0] * len(program)  # the length of the longest that follows each
    for at in reversed(range(len(program))):
        for earlier, delay in program[at].delays.items():
            readers[earlier].append((at, delay))
            chains[earlier] = max(chains[earlier], chains[at] + 1 + delay)
    unread = [len(each.delays) for each in program]
    earliest, clock = [0] * len(program), 0
    waiting = [(0, at) for at, count in enumerate(unread) if not count]
    ready: list[tuple[int, int]] = []
    while waiting or ready:
        clock = clock if ready else max(clock, waiting[0][0])
        while waiting and waiting[0][0] <= clock:
            at = heappop(waiting)[1]
            heappush(ready, (-chains[at], at))
        clock += 1
        for reader, delay in readers[heappop(ready)[1]]:
            earliest[reader] = max(earliest[reader], clock + delay)
            unread[reader] -= 1
            if not unread[reader]:
                heappush(waiting, (earliest[reader], reader))
    return clock - len(program)


class _Selection:
    """Turns each value into instructions, and keeps the numbers of those that hold it."""

    def __init__(self, linked: LinkerMotion) -> None:
        self.program: list[_Issued] = []
        self._operands = linked.operands
        self._made: dict[Hashable, list[int]] = {}
        uses = Counter(each for own in linked.operands.values() for each in own)
        lone = {node for node, count in uses.items() if count == 1} - linked.inputs
        sums = (node for node in linked.operands if node.op is ops.ADD)
        self._products = {node: self._product_in(node, lone) for node in sums}
        fused = {product for product, _ in filter(None, self._products.values())}
        fused.update(part for node in linked.operands for part in _clamp_to_unit(node, lone))
        for node, own in linked.operands.items():
            if node in linked.inputs:
                self._made[node] = self._add(_ALU, [])
            else:
                self._made[node] = self._read(own) if node in fused else self._select(node, own)

    def _product_in(self, total: Node, lone: set[Node]) -> tuple[Node, Node] | None:
        """One that makes a multiply-add with the sum, and the term that holds it."""
        for term in filter(lone.__contains__, self._operands[total]):
            product = next(iter(self._operands[term]), term) if term.op is ops.NEGATE else term
            if product.op is ops.MULTIPLY and product in lone:
                return product, term
        return None

    def _select(self, node: Node, own: Values) -> list[int]:
        if found := self._products.get(node):
            addend = self._read([each for each in own if each is not found[1]])
            return self._add(_ALU, self._made[found[1]], addend)
        if node.op is ops.SAMPLE:
            if (lookup := (node.data.sampler, own)) not in self._made:
                self._made[lookup] = self._add(_SFU, self._read(own))
            return self._made[lookup]
        if node.op is ops.DOT:
            total: list[int] = []
            for at in range(0, len(own), 2):
                total = self._add(_ALU, self._read(own[at : at + 2]), total)
            return total
        result = self._read(own)
        for category in _SEQUENCES.get(node.op, (_ALU,)):
            result = self._add(category, result)
        return result

    def _read(self, values: Sequence[Node]) -> list[int]:
        return [at for each in values for at in self._made[each]]

    def _add(
        self, category: _Category, reads: Sequence[int], addend: Sequence[int] = ()
    ) -> list[int]:
        delay = _TO_ARITHMETIC if category is _ALU else _TO_SPECIAL
        delays = dict.fromkeys(addend, _TO_ADDEND) | dict.fromkeys(reads, delay)
        delays = {at: each * (self.program[at].category is _ALU) for at, each in delays.items()}
        self.program.append(_Issued(category, delays))
        return [len(self.program) - 1]


def _clamp_to_unit(node: Node, lone: set[Node]) -> Values:
    """The two halves of a `clamp(x, 0.0, 1.0)`, which is done as x is written."""
    if node.op is ops.MINIMUM and node.args[1].equals(1):
        lower = node.args[0]
        if lower in lone and lower.op is ops.MAXIMUM and lower.args[1].equals(0):
            return node, lower
    return ()
