"""What the code shows of which shaders are bound together.

One call or object that takes both stages decides, and so does a call that the host's profile knows.
Failing that, two literals of one file go together if their names match or if they are its only two.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from codemotion.embedded import syntax
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.resolving import UNKNOWN, FileNode, Resolver, ShaderValue
from codemotion.embedded.shader import Embedding, Shader, is_name_of_shader, name_without_stage
from codemotion.embedded.syntax import HostCall
from codemotion.hosts import CallRule, CodeConventions
from codemotion.source import Source, Span, Stage

_STAGE_CONSTANT = re.compile(r"(?:GL_|\bgl\.)[A-Z]+_(?:SHADER|PROGRAM)")
_Items = Sequence[tuple[str, FileNode]]
_Slot = str | int  # an argument's label, or else its position


class CallSite(NamedTuple):
    """Where the code chooses a vertex shader."""

    source: Source
    span: Span
    is_default: bool  # it chooses none, and the span is the fragment shader's
    is_shared: bool = False  # a condition there chooses among fragment shaders


class Binding(NamedTuple):
    vertex: Shader | None  # None for one that was not found
    fragment: Shader | None
    site: CallSite


class Binder:
    def __init__(
        self,
        resolver: Resolver,
        conventions: Callable[[CodeFile], CodeConventions],
        defaults: Callable[[CodeFile, str], list[Shader]],
    ) -> None:
        self._resolver, self._conventions, self._defaults = resolver, conventions, defaults
        self.bound: set[tuple[FileNode, ShaderValue]] = set()  # those that met a partner
        # For a callee and the slot of one stage, the slots in which it takes the other.
        self._opposite: dict[tuple[object, _Slot], set[_Slot]] = defaultdict(set)

    def learn_signatures(self, files: Iterable[CodeFile]) -> None:
        """After `link(quad, blur)`, it is known that `link(other(), blur)` binds `blur` too."""
        for file in files:
            for _, call in file.calls:
                items = self._resolver.items(file, call.items)
                match [self._of_stage(items, stage) for stage in Stage]:
                    case [[vertex], [fragment]]:
                        ours, theirs = _slot(items, vertex), _slot(items, fragment)
                        self._opposite[_callee(call), ours].add(theirs)
                        self._opposite[_callee(call), theirs].add(ours)

    def in_file(self, file: CodeFile) -> Iterator[Binding]:
        attached, links = defaultdict(list), 0  # after a link, a variable may hold a new program
        for node, call in file.calls:
            links += call.method.lower().endswith("linkprogram")
            if call.method.lower().endswith("attachshader") and len(call.items) == 2:
                scope = syntax.enclosing(node, syntax.FUNCTIONS)
                attached[scope, links, syntax.text_of(call.items[0].value)].append(call.items[1])
            else:
                yield from self._of_call(file, call)
        for items in attached.values():
            yield from self._of_call(file, HostCall("", None, items), is_program=True)

    def is_decisive(self, place: FileNode) -> bool:
        file, call = place.file, syntax.call_of(place.node)
        assert call
        rule = self._rule(file, call, self._resolver.items(file, call.items))
        return bool(rule or any(self._of_call(file, call)))

    def _of_call(
        self, file: CodeFile, call: HostCall, is_program: bool = False
    ) -> Iterator[Binding]:
        """`is_program` says that the items are the stages of one program, whatever their names."""
        items = self._resolver.items(file, call.items)
        ours, theirs = (self._of_stage(items, stage) for stage in Stage)
        if len(ours) > 1 or len(theirs) > 1 or not (ours or theirs):
            return
        others = [each for each in items if each[1] not in (*ours, *theirs)]
        rule = self._rule(file, call, items)
        slots = self._opposite.get((_callee(call), _slot(items, (ours or theirs)[0])), ())
        learned = _in_slots(items, others, slots)
        ours = ours or _named_for(Stage.VERTEX, others, rule, is_program) or learned
        theirs = theirs or _named_for(Stage.FRAGMENT, others, None, is_program) or learned
        if not theirs:
            return
        vertices, fragments = (
            self._vertices(file, ours, others, rule),
            self._resolver.values(theirs[0]),
        )
        if slots and not (vertices or rule):  # other calls give one, and this leaves the default
            vertices = [UNKNOWN]
        if ours and _of_one_object(ours[0], theirs[0]) and UNKNOWN in fragments:
            # An object that is not known brings both of its own.
            vertices, fragments = (
                [v for v in each if v != UNKNOWN] for each in (vertices, fragments)
            )
        self._note_bound(ours, vertices, theirs[0], fragments)
        for fragment in fragments:
            for vertex in filter(fragment.meets, _nearest(vertices, fragment.shader)):
                self._apply(file, rule, items, vertex.shader, fragment.shader)
                place = (vertex.calls[-1:] or fragment.calls[:1] or ours or theirs)[0]
                is_default = not (vertex.calls or (ours and not fragment.calls))
                span = Span(place.node.start_byte, place.node.end_byte)
                rivals = {each.shader for each in fragments if each.calls == fragment.calls}
                site = CallSite(place.file.source, span, is_default, len(rivals) > 1)
                yield Binding(vertex.shader, fragment.shader, site)

    def _note_bound(
        self,
        ours: Sequence[FileNode],
        vertices: Sequence[ShaderValue],
        theirs: FileNode,
        fragments: Sequence[ShaderValue],
    ) -> None:
        defaults = {rule.default_vertex for rule in self._conventions(theirs.file).calls}
        for vertex in vertices:
            met = [fragment for fragment in fragments if fragment.meets(vertex)]
            self.bound.update((theirs, fragment.unwrapped) for fragment in met)
            # The profile says where its defaults go. An unknown partner may be of any pair.
            is_default = not met and vertex.shader and vertex.shader.name in defaults - {""}
            if is_default or (met and all(fragment.shader for fragment in met)):
                self.bound.update((place, vertex.unwrapped) for place in ours)

    def _vertices(
        self, file: CodeFile, given: Sequence[FileNode], others: _Items, rule: CallRule | None
    ) -> list[ShaderValue]:
        if any(v.is_other_stage for _, place in others for v in self._resolver.values(place)):
            return [UNKNOWN]
        values = self._resolver.values(given[0]) if given else []
        if values or not (rule and rule.default_vertex):
            return values
        if any(place.node.type in syntax.SPREADS for _, place in others):
            return [UNKNOWN]
        return list(map(ShaderValue, self._defaults(file, rule.default_vertex))) or [UNKNOWN]

    def _of_stage(self, items: _Items, stage: Stage) -> list[FileNode]:
        return [
            place
            for _, place in items
            if {shader.stage for shader in self._resolver.shaders(place)} == {stage}
        ]

    def _rule(self, file: CodeFile, call: HostCall, items: _Items) -> CallRule | None:
        given = {label: syntax.text_of(place.node) for label, place in items}
        return next(
            (
                rule
                for rule in self._conventions(file).calls
                if any(f".{call.name}".endswith(f".{name}") for name in rule.names)
                and rule.arguments.items() <= given.items()
            ),
            None,
        )

    def _apply(
        self, file: CodeFile, rule: CallRule | None, items: _Items, *shaders: Shader | None
    ) -> None:
        unsupported = self._conventions(file).unsupported
        for shader in filter(None, shaders):
            shader.is_raw |= bool(rule and rule.is_raw)
            if word := next((label for label, _ in items if label in unsupported), None):
                shader.refusal = f"the host's profile does not cover '{word}'"


def _callee(call: HostCall) -> object:
    """Arrays and objects have no name, so those of one length are taken to be of one kind."""
    return call.name or len(call.items)


def _slot(items: _Items, place: FileNode) -> _Slot:
    return next(label or at for at, (label, each) in enumerate(items) if each == place)


def _in_slots(items: _Items, among: _Items, slots: Collection[_Slot]) -> list[FileNode]:
    return [place for _, place in among if _slot(items, place) in slots][:1] if slots else []


def _of_one_object(*places: FileNode) -> bool:
    members = [syntax.member_of(place.node) for place in places]
    holders = {member and syntax.text_of(member[0]) for member in members}
    return len(holders) == 1 and None not in holders


def _named_for(
    stage: Stage, items: _Items, rule: CallRule | None, is_program: bool
) -> list[FileNode]:
    """The argument that should hold the stage, though no shader was found in it."""
    for position, (label, place) in enumerate(items):
        spelled = syntax.text_of(place.node)
        is_name = place.node.type in syntax.NAMES | syntax.MEMBERS | syntax.CALLS
        name = label or spelled.partition("(")[0] * (
            is_name and not _STAGE_CONSTANT.search(spelled)
        )
        is_stated = rule and rule.vertex in (label, position)
        if is_stated or is_program or is_name_of_shader(name, stage):
            return [place]
    return []


def nearest(twins: Sequence[Shader], fragment: Shader | None) -> list[Shader]:
    """Of vertex shaders with one name, as each platform has, those that lie with the fragment."""

    def distance(vertex: Shader) -> int:
        if fragment and vertex.host.name == fragment.host.name:
            return 0
        return (
            1
            if vertex.embedding is Embedding.FILE
            and not (fragment and fragment.embedding is Embedding.LITERAL)
            else 2
        )

    return [each for each in twins if distance(each) == min(map(distance, twins))]


def _nearest(vertices: Sequence[ShaderValue], fragment: Shader | None) -> Iterator[ShaderValue]:
    for value in vertices:
        name = value.shader and not value.shader.may_override and value.shader.name
        twins = [each.shader for each in vertices if each.shader and each.shader.name == name]
        if not name or value.shader in nearest(twins, fragment):
            yield value


def by_name(file: CodeFile) -> Iterator[tuple[Shader, Shader]]:
    """Each vertex shader that a fragment shader's name, or the lack of any other, points to."""
    vertices, fragments = ([s for s in file.shaders if s.stage is stage] for stage in Stage)
    for fragment in () if file.other_stages else fragments:
        key = name_without_stage(fragment.name)
        for vertex in vertices:
            is_alike = vertex.name and fragment.name and name_without_stage(vertex.name) == key
            if is_alike or len(file.shaders) == 2:
                yield vertex, fragment
