"""Names new varyings: as the author named the value, or else after the use that is made of it.

vec2 step = 2.0 * texel;                 step      and the local variable goes
vec2 p = 2.0 * uv; p *= p;               vP
vec4 north = texture2D(image, uv + d);   north_coord
x * (1.0 / size)                         inv_size
mix(BEAM_LOW, BEAM_HIGH, t)              beam_range
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import takewhile

from codemotion.ir import graph as ir
from codemotion.ir import operations as ops
from codemotion.ir.graph import Values, walk
from codemotion.ir.sites import Site, Use
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.evaluation_paths import Specialization
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.regrouping_rules import Slow
from codemotion.languages.glsl.lowering.texture_lookups import is_lookup
from codemotion.languages.glsl.parsing.builtin_signatures import is_builtin
from codemotion.languages.glsl.rewriting.carrier_layout import NewVarying
from codemotion.languages.glsl.rewriting.evaluations import general
from codemotion.languages.glsl.rewriting.new_variables import NAME_PART, FreshNames
from codemotion.languages.glsl.rewriting.tap_places import tap_places
from codemotion.languages.glsl.rewriting.vertex_scope import words_of
from codemotion.languages.glsl.side_effects import root_of
from codemotion.languages.glsl.tree import Node, Storage, Unit, Variable, ordinary_span
from codemotion.languages.glsl.tree_queries import (
    all_nodes,
    ancestors,
    assignment_counts,
    io_vectors,
    is_alike_in,
    nodes_by_place,
    parents,
    private_variables,
    used_varyings,
)
from codemotion.motion.algebra.polynomials import Algebra

_ARGUMENTS = {
    "clamp": ("", "min", "max"),
    "cos": ("phase",),
    "distance": ("", "center"),
    "dot": ("weights", "weights"),
    "length": ("offset",),
    "max": ("min", "min"),
    "min": ("max", "max"),
    "mix": ("from", "to", "blend"),
    "mod": ("", "period"),
    "pow": ("base", "exponent"),
    "sin": ("phase",),
    "smoothstep": ("start", "end", ""),
    "step": ("edge", ""),
}
_GATHERED_ROLES = {"from": "base", "to": "scale", "blend": "scale", "divisor": "scale"}
_OPERATORS = {"*": "scale", "/": "divisor", "+": "offset", "-": "offset"}
_OPERATORS |= dict.fromkeys(("<", ">", "<=", ">=", "==", "!="), "limit")
# By the operation, whether its variable is negated, and its literal.
_PREFIXES: dict[tuple[object, ...], str] = {
    (ops.RECIPROCAL, False): "inv",
    (ops.ADD, True, 1): "one_minus",
    (ops.ADD, False, 1): "one_plus",
    (ops.MULTIPLY, False, 0.5): "half",
    (ops.MULTIPLY, False, 2): "twice",
}
_SPACES = {
    frozenset({"texturesize"}): "texel",
    frozenset({"texturesize", "inputsize"}): "image",
    frozenset({"outputsize"}): "pixel",
    frozenset({"outputsize", "texturesize", "inputsize"}): "pixel",
}
_VAGUE = re.compile(r"(te?mp|out|final)?(col|colou?r|res|result|sum|te?mp|val|value|rgb)\d*", re.I)
_LONGEST_SUBJECT = 24
_NUDGE = 0.01  # a factor such as 1.0001 leaves a coordinate in its unit
_PART = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Za-z][a-z]*\d*|\d+")

Words = tuple[str, ...]


class CarrierNamer:
    def __init__(self, pair: LoweredPair, names: FreshNames) -> None:
        self._pair, self._names = pair, names
        self._unit = pair.builds[0].fragment_unit
        self._units = list(dict.fromkeys(pair.fragment.units.values()))
        own = [each.name for each in private_variables(self._unit)]
        if not any(re.search("_|[a-z][A-Z]", name) for name in own):
            own = [
                each.name for each in used_varyings(self._unit) if each.name.islower() and each.span
            ]
        humps = sum(bool(re.search("[a-z][A-Z]", name)) for name in own)
        self._is_camel_case = humps >= sum("_" in name for name in own)

    def name_varyings(self, varyings: Sequence[NewVarying]) -> set[str]:
        """Returns the names that pass from a local variable to its varying."""
        promoted = set()
        for varying in varyings:
            if name := self._promotable(varying):
                varying.name = self._names.claim(name)
                promoted.add(name)
            elif varying.is_written and any(
                self._is_hidden(varying.name, varying, u, None) for u in self._units
            ):
                varying.name, varying.is_written = "", False
        wanted = {each: self._unused(self._describe(each)) for each in varyings if not each.name}
        wanted |= self._as_one_filter(wanted)
        for name in [name for name, count in Counter(wanted.values()).items() if count > 1]:
            wanted |= self._told_apart(name, [each for each in wanted if wanted[each] == name])
        counts = Counter(wanted.values())
        for varying, name in wanted.items():
            stem = name + "_" * name[-1].isdigit()
            varying.name = (
                self._names.fresh(stem, 1) if counts[name] > 1 else self._names.like(name)
            )
        return promoted

    def _as_one_filter(self, wanted: Mapping[NewVarying, str]) -> dict[NewVarying, str]:
        """Taps with no name of their own share a stem, though they feed different variables."""
        counts, stem = Counter(wanted.values()), self.spelled(("tap", "coord"))
        taps = [
            each
            for each, name in wanted.items()
            if (counts[name] > 1 or name == stem) and _is_coordinate(each)
        ]
        return self._by_place(stem, taps) if len({wanted[each] for each in taps}) > 1 else {}

    def _told_apart(self, name: str, varyings: Sequence[NewVarying]) -> dict[NewVarying, str]:
        """By their axes, their helpers or their places, which all say more than numbers."""
        axes = [_axis(general(each.values)) for each in varyings]
        helpers = [self._helper(self._readers(each)) for each in varyings]
        for marks, is_prefix in ((axes, False), (helpers, True)):
            if all(marks) and len(set(marks)) == len(marks):
                words = ((mark, name) if is_prefix else (name, mark) for mark in marks)
                return dict(zip(varyings, map(self.spelled, words), strict=True))
        return self._by_place(name, varyings)

    def _by_place(self, name: str, varyings: Sequence[NewVarying]) -> dict[NewVarying, str]:
        places = tap_places([general(each.values) for each in varyings], Algebra(self._pair.graph))
        names = [self.spelled((name, place)) for place in places if place]
        # A number that avoids one of the author's names would read as a distance.
        if len(set(names) - self._pair.words) < len(varyings):
            return {}
        self._names.note_stem(name, names)
        return dict(zip(varyings, names, strict=True))

    def _unused(self, words: Words) -> str:
        """Beside the author's `pos`, `vPos` says more than `pos2`, unless there is a `vpos` too."""
        name = self.spelled(words)
        if words[0] != "v":
            is_taken = len(words) == 1 and name in self._pair.words
            return self.spelled(("v", *words)) if is_taken else name
        is_confusable = name.lower() != name and name.lower() in self._pair.words
        return self.spelled(("initial", *words[1:])) if is_confusable else name

    def inherit_names(
        self, varyings: Sequence[NewVarying], left: Callable[[], Container[str]]
    ) -> dict[str, str]:
        """Renames those that stand for a variable which is gone. `left` gives the other words."""
        renamed = {}
        for varying in varyings:
            for node in (self._node(site, self._unit) for site in varying.equal_sites[:1]):
                name = node.variable.name if isinstance(node, tree.Name) else None
                if name and self._is_free_as_global(name) and name not in left():
                    renamed[varying.name] = varying.name = self._names.claim(name)
        return renamed

    def spelled(self, words: Words) -> str:
        parts = [part for word in words for part in _PART.findall(word)] or ["value"]
        # `UL` is a label, and `GAMMA` a word in capitals.
        first, *others = (
            part if len(part) < 3 and at else part.lower() for at, part in enumerate(parts)
        )
        first = first if first[0].isalpha() else f"v{first}"
        if self._is_camel_case:
            return first + "".join(each[0].upper() + each[1:] for each in others)
        return "_".join([first, *others])

    def of_values(self, values: Values) -> str:
        """For a local variable of the vertex shader. An integer or a truth value has no values."""
        words = self._by_formula(values) if values else ()
        return self.spelled(words or (*_only_uniform(values), "term"))

    def _node(self, site: Site, unit: Unit) -> Node | None:
        return nodes_by_place(unit).get(self._pair.addresses[site].place)

    def _readers(self, varying: NewVarying) -> list[Node]:
        return [node for site in varying.readers if (node := self._node(site, self._unit))]

    def _callers(self, varying: NewVarying) -> list[Node]:
        """The readers, or for one in a helper, the call that passes it the varying."""
        calls = {
            ordinary_span(n.name_place): n
            for n in all_nodes(self._unit)
            if isinstance(n, tree.Call)
        }
        found: list[Node | None] = []
        for site in varying.readers:
            steps = (s for s in self._pair.addresses[site].path if isinstance(s, Specialization))
            found.append(next((calls.get(s.name) for s in steps), self._node(site, self._unit)))
        return list(filter(None, found))

    def _describe(self, varying: NewVarying) -> Words:
        values, nodes = general(varying.values), self._readers(varying)
        if words := self._as_column(varying):
            return words
        for site in varying.equal_sites:
            node = self._node(site, self._unit)
            variable = node and _variable_set_to(node, self._unit)
            variable = variable or (node.variable if isinstance(node, tree.Name) else None)
            if variable and variable.storage is not Storage.OUTPUT:
                return ("v" if len(variable.name) > 1 else "base", variable.name)
            address = self._pair.addresses[site]
            if self._pair.fragment.source[address.span] in self._unit.macro_names:
                return ("v", self._pair.fragment.source[address.span])
        if words := self._by_formula(values) or self._by_text(varying):
            return words
        is_uniform = all(value.uniform for value in values)
        is_gathered = any(site.use is Use.GATHERED for site in varying.readers)
        roles = (_role(node, self._unit, is_uniform) for node in nodes)
        role = next(filter(None, roles), "value" if is_uniform else "pos")
        role = "coord" if _is_coordinate(varying) else role
        role = "step" if role == "coord" and is_uniform else role
        if is_gathered:  # its operation is a new one
            is_difference = is_uniform and all(map(_is_difference, values))
            is_range = is_difference and not self._is_addend(varying)
            role = "range" if is_range else _GATHERED_ROLES.get(role, role)
            if role in ("pos", "scale", "frequency") and self._is_addend(varying):
                role = "phase" if role == "frequency" else "base"
        if role == "range" and (shared := _shared_words(values[0])):
            return (*shared, role)
        if is_uniform and varying.size == 1 and nodes and (axis := self._axis_stepped(nodes[0])):
            return ("step", axis)
        set_to = {v.name: v for node in nodes if (v := _variable_set_to(node, self._unit))}
        if 1 < len(set_to) == sum(v.type.size for v in set_to.values()) == varying.size:
            return tuple(set_to)
        users = self._callers(varying) if role == "coord" else nodes
        targets = [_PART.findall(_target(node, self._unit, role == "coord")) for node in users]
        target = tuple(
            words[0] for words in takewhile(lambda w: len({*w}) == 1, zip(*targets, strict=False))
        )
        if role == "pos" and (space := _space(values)):
            return (space, "pos", _axis(values))
        if role == "coord" and not varying.equal_sites:
            return ("tap", "coords")
        if role == "coord" and targets and 0 < len("".join(targets[0])) < 3:
            return ("coord", "".join(targets[0]))
        if not _is_telling("".join(target)):
            is_tap = role == "coord" or (role == "offset" and all(map(self._is_in_lookup, nodes)))
            target = ("tap",) if is_tap else self._subject(nodes) or target
        if len("".join(target)) < 2:
            return (role,)
        if role in "".join(target).lower() and not target[-1].lower().endswith(role):
            role = "scaled" if is_uniform else "at"
        if role in ("pos", "at") and "pos" in "".join(target).lower():
            role = "unrounded" if any(_is_rounded(node, self._unit) for node in nodes) else role
        if not target[-1].lower().endswith(role.lower()):
            return (*target, role)
        # `eyePos - p` must not be called `vEyePos`, which would say that it is `eyePos`.
        parts = (each for node in nodes for each in tree.descendants(node))
        if any(isinstance(n, tree.Name) and n.variable.name == self.spelled(target) for n in parts):
            return (*target, "offset" if values[0].op is ops.ADD else "scaled")
        return target

    def _as_column(self, varying: NewVarying) -> Words:
        for form in self._pair.regrouped.values():
            for slow, sites in form.sites.items():
                numbers = [n for n, site in enumerate(sites) if site in varying.readers]
                if slow.type.is_matrix and len(numbers) == 1:
                    node = nodes_by_place(self._unit).get(slow.place)
                    matrix = node.variable.name if isinstance(node, tree.Name) else "matrix"
                    return matrix, f"column{numbers[0]}"
        return ()

    def _is_addend(self, varying: NewVarying) -> bool:
        """In the regrouped expression, whatever it was in the author's."""
        return any(
            isinstance(part, Slow) and form.sites[part][0] in varying.readers
            for form in self._pair.regrouped.values()
            for part in form.found.new.operands
            if form.found.new.operator in "+-"
        )

    def _is_in_lookup(self, node: Node) -> bool:
        around = ancestors(node, self._unit)
        return any(isinstance(each, tree.Builtin) and is_lookup(each) for each in around)

    def _axis_stepped(self, node: Node) -> str:
        """For the `width` of `vec2(width, 0.0)`."""
        vector = node if isinstance(node, tree.Construct) else parents(self._unit).get(node)
        lanes = vector.arguments if isinstance(vector, tree.Construct) else ()
        axes = ("xy"[at] for at, lane in enumerate(lanes) if _is_along_an_axis(lane, lanes))
        return next(axes, "") if len(lanes) == 2 else ""

    def _by_text(self, varying: NewVarying) -> Words:
        """For `1.0 / size.x` and `1.0 - gain`, and for a divisor that was regrouped."""
        longest = max((len(each.values) for each in varying.readers), default=0)
        for site in (each for each in varying.readers if len(each.values) == longest):
            node, prefix = self._node(site, self._unit), ""
            match node:
                case tree.Binary("/" | "-" as sign, tree.Literal(1), right):
                    node, prefix = right, "inv" if sign == "/" else "one_minus"
                case Node() if (
                    site.use is Use.GATHERED
                    and general(site.values)[0].op is ops.RECIPROCAL
                    and _role(node, self._unit, True) == "divisor"
                ):
                    prefix = "inv"
            match node if prefix else None:
                case tree.Name(variable):
                    return prefix, variable.name
                case tree.Swizzle(tree.Name(variable), lanes):
                    letters = "".join("xyzw"[lane] for lane in lanes)
                    return prefix, variable.name, letters * (varying.size == 1)
        return ()

    def of_copy(self, name: str) -> str:
        """For the copy of a uniform at full precision."""
        return self.spelled(("highp", name))

    def _subject(self, nodes: Sequence[Node]) -> Words:
        """The one or two variables that the expression is about, or else its function."""
        inside = [each for node in nodes[:1] for each in tree.descendants(node)]
        variables = [each.variable for each in reversed(inside) if isinstance(each, tree.Name)]
        named = dict.fromkeys(v.name for v in variables if len(v.name) > 2 and not _is_common(v))
        helper, length = self._helper(nodes), len("".join(named))
        if 0 < len(named) < 3 and length < _LONGEST_SUBJECT and (length > 3 or not helper):
            return tuple(named)
        return (helper,) if helper else ()

    def _helper(self, nodes: Sequence[Node]) -> str:
        """The one function that they are all in, if its name tells it from others."""
        match [*{list(ancestors(node, self._unit))[-1] for node in nodes}]:
            case [tree.Function(name)] if name != "main" and _is_helper_name(name):
                return name
        return ""

    def _by_formula(self, values: Values) -> Words:
        """For one simple operation on one uniform, such as `1.0 - gain` or `0.5 * size`."""
        found = list(dict.fromkeys(map(_as_prefixed, values)))
        kinds = {each and (each[0], each[1].data.name) for each in found}
        if len(kinds) > 1 or not found[0]:
            return ()
        prefix, leaf = found[0]
        vector = io_vectors(self._unit).get(leaf.data.name)
        is_part = len(found) == 1 and vector and vector.type.size > 1
        return prefix, leaf.data.name, "xyzw"[leaf.data.lane] * bool(is_part)

    def _promotable(self, varying: NewVarying) -> str | None:
        """The name of a local variable that only ever holds this value, if a global can have it."""
        for site in varying.equal_sites:
            if self._pair.addresses[site].path:
                continue
            found = {u: node for u in self._units if (node := self._node(site, u))}
            variables = {u: _variable_set_to(node, u) for u, node in found.items()}
            names = {variable and variable.name for variable in variables.values()}
            name = names.pop() if len(names) == 1 else None
            if (
                name
                and all(v and self._can_go(v, found[u], u) for u, v in variables.items())
                and (name == varying.name if varying.is_written else self._is_free_as_global(name))
                and not any(
                    self._is_hidden(name, varying, u, variables.get(u)) for u in self._units
                )
            ):
                return name
        return None

    def _can_go(self, variable: Variable, value: Node, unit: Unit) -> bool:
        above = parents(unit)
        is_assigned = isinstance(above[value], tree.Assignment)
        if (
            variable.storage is not Storage.LOCAL
            or assignment_counts(unit)[variable] != is_assigned
        ):
            return False
        declarators = (node for node in all_nodes(unit) if isinstance(node, tree.Declarator))
        declarator = next(node for node in declarators if node.variable is variable)
        statements = [above[declarator], above[above[value]]]
        return (
            not (is_assigned and declarator.initializer)
            and all(isinstance(each, tree.Declaration | tree.Evaluate) for each in statements)
            and all(isinstance(above[each], tree.Block) for each in statements)
            and all(
                node.place and ordinary_span(node.place) and is_alike_in(node.place, self._units)
                for node in (declarator, *statements)
            )
        )

    def _is_free_as_global(self, name: str) -> bool:
        pair = self._pair
        return not (
            is_builtin(name)
            or self._names.is_new(name)
            or any(
                name in words_of(u, v.source)
                for v in pair.partners.values()
                for u in v.units.values()
            )
            or any(name in u.open_text.words or name in u.open_text.locals for u in self._units)
            or any(
                name in words
                for program in (pair.fragment, *pair.bystanders)
                for u in program.units.values()
                for words in (u.global_words, u.macro_names, u.open_text.names)
            )
        )

    def _is_hidden(self, name: str, varying: NewVarying, unit: Unit, own: Variable | None) -> bool:
        """Whether another variable has the name, in a function that would read the varying."""
        others = [v.span for v in private_variables(unit) if v.name == name and v is not own]
        reads = [s for site in varying.readers for s in self._pair.addresses[site].affected_spans]
        return any(
            all(any(s and s.start in range(*f.span) for s in spans) for spans in (others, reads))
            for f in unit.functions
        )


def _is_coordinate(varying: NewVarying) -> bool:
    return any(site.use is Use.COORDINATE for site in varying.readers)


def _variable_set_to(node: Node, unit: Unit) -> Variable | None:
    match parents(unit).get(node):
        case tree.Declarator(variable) | tree.Assignment("", tree.Name(variable)):
            return variable
    return None


def _uniforms(values: Values) -> Iterator[str]:
    return (node.data.name for node in walk(values) if node.op is ops.UNIFORM)


def _only_uniform(values: Values) -> Words:
    names = tuple(set(_uniforms(values)))
    return names if len(names) == 1 else ()


def _space(values: Values) -> str:
    """The unit of a coordinate that is scaled by sizes alone, such as `uv * TextureSize - 0.5`."""
    names = {name.lower().replace("_", "") for name in _uniforms(values)}
    is_divided = {node.args[0] for node in walk(values) if node.op is ops.RECIPROCAL}
    if {name.lower() for name in _uniforms(tuple(is_divided))} & {"texturesize", "outputsize"}:
        return ""
    factors = (each for node in walk(values) if node.op is ops.MULTIPLY for each in node.args)
    if any(each.op is ops.CONSTANT and abs(each.data.value - 1) > _NUDGE for each in factors):
        return ""
    return _SPACES.get(frozenset(names), "")


def _axis(values: Values) -> str:
    leaves = [node for node in walk(values) if node.op is ops.INPUT and not node.uniform]
    lanes = {node.data.lane for node in leaves}
    return "xyzw"[lanes.pop()] if len(values) == len(lanes) == 1 else ""


def _as_prefixed(value: ir.Node) -> tuple[str, ir.Node] | None:
    """The word for its operation, and its one operand that is not a literal."""
    numbers = [each.data.value for each in value.args if each.op is ops.CONSTANT]
    others = [each for each in value.args if each.op is not ops.CONSTANT]
    if len(others) != 1:
        return None
    is_negated = others[0].op is ops.NEGATE
    leaf = others[0].args[0] if is_negated else others[0]
    prefix = _PREFIXES.get((value.op, is_negated, *numbers))
    return (prefix, leaf) if prefix and leaf.is_leaf and leaf.uniform else None


def _shared_words(difference: ir.Node) -> Words:
    """Those that the names of its two ends have in common, as `BEAM_MAX` and `BEAM_MIN` have."""
    first, second = (
        [word for name in _uniforms((end,)) for word in NAME_PART.findall(name)]
        for end in difference.args
    )
    shared = tuple(dict.fromkeys(word for word in first if word in second))
    return shared if _is_telling("".join(shared)) else ()


def _is_difference(value: ir.Node) -> bool:
    is_sum = value.op is ops.ADD and all(each.op is not ops.CONSTANT for each in value.args)
    return is_sum and any(each.op is ops.NEGATE for each in value.args)


def _is_rounded(node: Node, unit: Unit) -> bool:
    parent = parents(unit).get(node)
    return isinstance(parent, tree.Builtin) and parent.name in ("floor", "ceil", "round", "fract")


def _is_helper_name(name: str) -> bool:
    """A longer one is most often the whole effect's, which tells no value from another."""
    return len(_PART.findall(name)) < 3


def _is_telling(name: str) -> bool:
    return 2 < len(name) < _LONGEST_SUBJECT and not _VAGUE.fullmatch(name)


def _is_common(variable: Variable) -> bool:
    """Nearly every coordinate is made of these, so they tell none from another."""
    name = variable.name.lower()
    is_usual = name.endswith("size") or name in ("pos", "coord", "framecount")
    return variable.storage is Storage.INPUT or is_usual


def _role(node: Node, unit: Unit, is_uniform: bool) -> str:
    """What the operation that takes it uses it as."""
    for parent in ancestors(node, unit):
        match parent:
            case tree.Construct(arguments) if is_uniform and _is_along_an_axis(node, arguments):
                return "step"
            case tree.Construct() | tree.Swizzle() | tree.Unary():
                node = parent
                continue
            case tree.Builtin() if is_lookup(parent):
                return "coord"
            case tree.Builtin(name, arguments) if name in _ARGUMENTS:
                role = _ARGUMENTS[name][arguments.index(node)]
                return role if is_uniform or role in ("phase", "offset") else ""
            case tree.Call(function, arguments):
                return function.parameters[arguments.index(node)].name
            case tree.Binary(operator, left) | tree.Assignment(operator, left) if is_uniform:
                if operator == "*" and _role(parent, unit, False) == "phase":
                    return "frequency"
                return "scale" if operator == "/" and left is node else _OPERATORS.get(operator, "")
            case tree.Conditional(_, if_true):
                return "on" if if_true is node else "off"
        break
    return ""


def _is_along_an_axis(node: Node, arguments: Sequence[Node]) -> bool:
    """As in `vec2(width, 0.0)`."""
    others = [each for each in arguments if each is not node]
    return bool(others) and all(isinstance(e, tree.Literal) and not e.value for e in others)


def _target(node: Node, unit: Unit, must_be_declared: bool) -> str:
    """The name of what the statement around it computes."""
    for parent in ancestors(node, unit):
        match parent:
            case tree.Declarator(variable):
                return variable.name
            case tree.Assignment(operator, target):
                root = root_of(target)
                is_vague = not root or root.storage is Storage.OUTPUT
                return "" if not root or is_vague or (operator and must_be_declared) else root.name
            case tree.Function(name) if parent is not unit.main and _is_helper_name(name):
                return name
    return ""
