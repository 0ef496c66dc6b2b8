"""Applies a plan's replacements to one program.

New arithmetic takes the place of the instruction that used to make the site's value, and asks for
the same register, so that the text changes little. Nothing is deleted here: what the replacements
have made dead is left for `passes/dead_code.py`.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from codemotion.ir import plan
from codemotion.ir.plan import Expression
from codemotion.ir.sites import AvailableExpression, Site
from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.builders import (
    MOV,
    build,
    literal,
    negated,
    operand_for,
    with_operand,
)
from codemotion.languages.assembly.lowering import LoweredProgram
from codemotion.languages.assembly.opcodes import OPCODES, XYZW, Form, Lanes
from codemotion.languages.assembly.passes.dead_code import forward_copies
from codemotion.languages.assembly.passes.virtual_registers import NewTemporary
from codemotion.languages.assembly.program import (
    Destination,
    Instruction,
    Operand,
    RegFile,
    Register,
)
from codemotion.languages.assembly.rewriting.parameter_slots import ParameterSlots

_BEFORE_ALL = -1


class _Located(NamedTuple):
    register: Register
    lanes: Lanes  # of each component
    after: int  # the position from which the value is available


class Replacer:
    def __init__(
        self,
        lowered: LoweredProgram,
        new_temporary: NewTemporary,
        slots: ParameterSlots,
        serves: frozenset[int],
    ) -> None:
        self._lowered = lowered
        self._new_temporary = new_temporary
        self._slots = slots
        self._serves = serves
        self._instructions = list(lowered.flow.instructions)
        self._inserted: dict[int, list[Instruction]] = {}
        self._computed: dict[Expression, _Located] = {}
        self._copies: dict[AvailableExpression, Register] = {}

    def apply(self, replacements: Mapping[Site, Expression]) -> list[Instruction]:
        listing = self._lowered.listing
        sites = [*(site for work in listing.works for site in work.operands), *listing.outputs]
        for site in sorted(
            filter(replacements.__contains__, sites), key=lambda site: site.position
        ):
            self._replace(site, replacements[site])
        result = list(self._inserted.get(_BEFORE_ALL, ()))
        for position, instruction in enumerate(self._instructions):
            result += instruction, *self._inserted.get(position, ())
        if not self._copies:
            return result
        return forward_copies(DataFlow(DataFlow(result).needed()), set(self._copies.values()))

    def _replace(self, site: Site, expression: Expression) -> None:
        instruction = self._instructions[site.position]
        number = self._lowered.operand_of.get(site)
        made_at = min(
            max((w.position for w in site.producers), default=site.position), site.position - 1
        )
        if not self._lowered.flow.is_straight_line:  # a branch might skip any earlier place
            made_at, self._computed = site.position - 1, {}
        old = instruction.operands[number].register if number is not None else None
        hint = old.name if old and old.file is RegFile.TEMPORARY else "sum"
        operand, _ = self._operand(expression, site.lanes, made_at, hint)
        if number is None:
            assert instruction.destination
            copy = Instruction(MOV, replace(instruction.destination, mask=site.lanes), (operand,))
            self._instructions[site.position] = copy
            return
        opcode = MOV if instruction.opcode.form is Form.EXTENDED_SWIZZLE else instruction.opcode
        if site in self._lowered.projective:
            opcode = OPCODES["TXP"]
        if opcode.form in (Form.SCALAR, Form.ADDRESS):
            operand = replace(operand, swizzle=(operand.swizzle[0],) * 4)
        instruction = with_operand(instruction, number, operand)
        self._instructions[site.position] = replace(instruction, opcode=opcode)

    def _operand(
        self, expression: Expression, lanes: Lanes, earliest: int, hint: str = "common"
    ) -> tuple[Operand, int]:
        """The expression's components in `lanes`, and the position that makes them available."""
        match expression:
            case plan.Constants(values):
                return literal(dict(zip(lanes, values, strict=True))), _BEFORE_ALL
            case plan.Hosted(nodes):
                formulas = dict(zip(lanes, nodes, strict=True))
                return self._slots.computed(formulas, self._serves), _BEFORE_ALL
            case plan.Negated(positive):
                operand, after = self._operand(positive, lanes, earliest, hint)
                return negated(operand), after
            case plan.Read(leaves):
                stored = tuple(leaf.data.lane for leaf in leaves)
                located = _Located(self._lowered.registers[leaves[0]], stored, _BEFORE_ALL)
            case plan.Carried(number, stored):
                carrier = self._lowered.program.dialect.carrier(number)
                located = _Located(carrier, stored, _BEFORE_ALL)
            case plan.Reused(available, components):
                stored = tuple(available.lanes[component] for component in components)
                located = _Located(self._copy_of(available), stored, available.position)
            case plan.Sum() | plan.Fetch():
                if expression not in self._computed:
                    self._computed[expression] = self._compute(expression, lanes, earliest, hint)
                located = self._computed[expression]
        operand = operand_for(located.register, dict(zip(lanes, located.lanes, strict=True)))
        return operand, located.after

    def _copy_of(self, available: AvailableExpression) -> Register:
        """A copy, in case its register is overwritten. `forward_copies` removes it if not."""
        if available not in self._copies:
            source = self._lowered.register_of[available]
            copy = self._copies[available] = self._new_temporary(source.name)
            inserted = self._inserted.setdefault(available.position, [])
            inserted.insert(0, build("MOV", copy, available.lanes, Operand(source)))
        return self._copies[available]

    def _compute(
        self, expression: plan.Sum | plan.Fetch, lanes: Lanes, earliest: int, hint: str
    ) -> _Located:
        if isinstance(expression, plan.Fetch):
            like = self._lowered.flow.instructions[expression.like.position]
            assert like.sampler
            coordinates = like.sampler.target.coordinates
            coordinate, after = self._operand(expression.coordinate, coordinates, earliest, "tap")
            result, lanes = self._new_temporary("tap"), expression.channels
            destination = Destination(result, tuple(sorted(set(lanes))))
            code = [Instruction(like.opcode, destination, (coordinate,), sampler=like.sampler)]
        elif isinstance(expression, plan.HomogeneousDot):
            ((first, second),) = expression.terms
            pair = self._operand(first, XYZW[:3], earliest), self._operand(second, XYZW, earliest)
            after, result = max(ready for _, ready in pair), self._new_temporary(hint)
            code = [build("DPH", result, lanes, *(operand for operand, _ in pair))]
        else:
            terms = [[self._operand(f, lanes, earliest) for f in term] for term in expression.terms]
            after = max(ready for term in terms for _, ready in term)
            result = self._new_temporary(hint)
            code = _accumulate(result, lanes, [[operand for operand, _ in term] for term in terms])
        if isinstance(expression, plan.Sum) and expression.saturated:
            code[-1] = replace(code[-1], saturate=True)
        after = max(after, earliest)
        self._inserted.setdefault(after, []).extend(code)
        return _Located(result, lanes, after)


def _accumulate(result: Register, lanes: Lanes, terms: list[list[Operand]]) -> list[Instruction]:
    first, *others = sorted(terms, key=len)
    code = [build("MUL", result, lanes, *first)] if first[1:] else []
    total = Operand(result) if code else first[0]
    for term in others:
        code.append(
            build("MAD", result, lanes, *term, total)
            if term[1:]
            else build("ADD", result, lanes, total, *term)
        )
        total = Operand(result)
    return code or [build("MOV", result, lanes, total)]
