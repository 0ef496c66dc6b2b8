"""Finds free parameter slots for values that the host has promised to upload."""

from collections.abc import Collection, Iterable, Mapping

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.ir.plan import Upload
from codemotion.languages.assembly.builders import operand_for
from codemotion.languages.assembly.opcodes import XYZW
from codemotion.languages.assembly.program import AssemblyProgram, Operand, Register, registers_in


class ParameterSlots:
    def __init__(
        self,
        index: int,
        program: AssemblyProgram,
        taken: Collection[str],
        earlier: Iterable[Upload],
    ) -> None:
        self._program = index
        self._stage = program.stage
        slots = program.dialect.spare_parameters()
        self._free = (slot for slot in slots if slot.name not in taken)
        self._mirrors: dict[tuple[str, int | None], Register] = {}
        for upload in earlier:
            if upload.program == index and (source := _mirrored(upload)):
                read = (r for r in registers_in(program.instructions) if r.name == upload.name)
                if slot := next(read, None):
                    self._mirrors[source] = slot
        self._lanes: dict[Register, dict[int, Node]] = {}
        self._serves: dict[Register, frozenset[int]] = {}

    def mirror(self, parameter: Node, serves: frozenset[int]) -> Register:
        """The slot that gets a copy of the whole vector of which `parameter` is a lane."""
        name = (parameter.data.name, parameter.data.program)
        slot = self._mirrors[name] = self._mirrors.get(name) or next(self._free)
        self._lanes.setdefault(slot, {})[parameter.data.lane] = parameter
        self._serves[slot] = self._serves.get(slot, serves) | serves
        return slot

    def computed(self, values: Mapping[int, Node], serves: frozenset[int]) -> Operand:
        """Values for different fragment programs never share a slot: they are uploaded apart."""

        def filled(slot: Register) -> list[Node]:
            return list(dict.fromkeys([*self._lanes.get(slot, {}).values(), *values.values()]))

        with_room = [
            slot
            for slot in self._lanes
            if self._serves[slot] == serves
            and slot not in self._mirrors.values()
            and len(filled(slot)) <= len(XYZW)
        ]
        slot = min(with_room, key=lambda s: len(filled(s)) - len(self._lanes[s]), default=None)
        slot = slot or next(self._free)
        held = filled(slot)
        self._lanes[slot], self._serves[slot] = dict(enumerate(held)), serves
        return operand_for(slot, {lane: held.index(value) for lane, value in values.items()})

    def uploads(self) -> list[Upload]:
        return [
            Upload(self._program, slot.name, lanes, self._stage, self._serves[slot])
            for slot, lanes in self._lanes.items()
        ]


def _mirrored(upload: Upload) -> tuple[str, int | None] | None:
    """The parameter of which it is a plain copy, lane for lane."""
    sources = {
        (value.data.name, value.data.program)
        if value.op is ops.UNIFORM and value.data.lane == lane
        else None
        for lane, value in upload.lanes.items()
    }
    return sources.pop() if len(sources) == 1 else None
