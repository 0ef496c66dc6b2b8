"""What differs between OpenCL C and WGSL.

The templates use what the two have in common, and call a `Syntax` for the rest. A kernel reads
`numbers` and `array0` onwards, writes `out0` onwards, and knows its `group` and its `item` in
the group.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.operations import Operation
from codemotion.pipeline import kernel as kernels
from codemotion.pipeline.backends.expressions import C_LIKE

# In OpenCL C and in WGSL. An index as wide as an address lets a compiler step pointers in a loop.
TYPES = {
    "int": ("int", "i32"),
    "index": ("ptrdiff_t", "i32"),
    "float": ("Real", "f32"),
    "bool": ("bool", "bool"),
    "Vector": ("Vector", "Vector"),
}
COUNTER_STRIDE = 16  # words; counters that different cores change have a cache line each


class KernelSignature(NamedTuple):
    arrays: int
    items: int
    local_floats: int = 0  # of `scratch`
    outputs: int = 1
    overwritten: tuple[int, ...] = ()  # arrays whose buffers may be outputs too
    subgroups: bool = False  # adds `subgroup`, `subgroups`, `member` and `members`
    atomic: bool = False  # `out0` holds the bits of floats, and is changed by `exchange`
    sequence_buffers: int = 0  # if any, the kernel runs a sequence of launches over so many


@dataclass(frozen=True)
class Syntax(ABC):
    width: int  # of `Vector`
    has_fma: bool = False
    is_double: bool = False  # every float is a float64
    rounds_as_written: ClassVar[bool]  # otherwise two kernels may round one formula differently
    has_all_functions: ClassVar[bool]  # with NumPy's special cases; otherwise they are expanded
    may_overwrite: ClassVar[bool]  # one buffer may be both an input and an output
    barrier: ClassVar[str]
    lane_names: ClassVar[Sequence[str]]
    operations: ClassVar[dict[Operation, str]]
    splat: ClassVar[Callable[..., str]]  # of a scalar
    choose: ClassVar[Callable[..., str]]  # of a condition, and the values if true and if false
    from_bits: ClassVar[Callable[..., str]]
    to_bits: ClassVar[Callable[..., str]]
    to_float: ClassVar[Callable[..., str]]

    @abstractmethod
    def program(self, signature: KernelSignature, body: str) -> str: ...

    @abstractmethod
    def declare(self, kind: str, name: str) -> str:
        """The part of a declaration before its `=`. `kind` is one of `TYPES`."""

    @abstractmethod
    def is_nan(self, vector: str) -> str: ...

    @abstractmethod
    def load(self, array: str, at: str) -> str:
        """A vector that starts at index `at`, which need not be aligned."""

    @abstractmethod
    def store(self, array: str, at: str, vector: str) -> str: ...

    @abstractmethod
    def floats(self, name: str) -> str:
        """Declares a private array as long as a vector."""

    @abstractmethod
    def shuffle(self, vector: str, mask: str) -> str:
        """The vector of the subgroup's member `member ^ mask`."""

    @abstractmethod
    def exchange(self, at: str, expected: str, bits: str) -> str:
        """Compares and swaps `out0[at]`. Sets `done`, and `expected` to what was found."""

    def either(self, condition: str, yes: str, no: str) -> str:
        """As `choose`, for scalars, with both sides evaluated."""
        return f"select({no}, {yes}, {condition})"

    def prefetch(self, array: str, at: str) -> str:
        """Asks for the cache line at this index, which may lie beyond the array."""
        return ""

    def literal(self, value: float) -> str:
        return f"{float(value)!r}{'' if self.is_double else 'f'}"

    def parameter(self, first_word: int, number: int) -> str:
        """From its bits, in `numbers`."""
        return self.from_bits(f"numbers[{first_word + number}]")

    def of_lanes(self, scalar: str) -> str:
        """A vector, from an expression in which `LANE` stands for the number of each lane."""
        return self.splat(", ".join(scalar.replace("LANE", str(n)) for n in range(self.width)))

    def lane(self, vector: str, number: int) -> str:
        return vector if self.width == 1 else f"{vector}.{self.lane_names[number]}"


# PoCL builds its vloadn from pairs of floats, which is several times slower than one load.
_VECTOR_ACCESS = """#ifdef __clang__
typedef Vector Unaligned __attribute__((aligned(sizeof(Real))));
#define LOAD(space, at) (*(space const Unaligned *)(at))
#define STORE(space, at, vector) (*(space Unaligned *)(at) = (vector))
#else
#define LOAD(space, at) vload{width}(0, at)
#define STORE(space, at, vector) vstore{width}(vector, 0, at)
#endif"""
# PoCL's own `prefetch` does nothing.
_PREFETCH = """#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(at) __builtin_prefetch((const void *)(size_t)(at))
#else
#define PREFETCH(at)
#endif"""
# One huge lane makes PoCL's sin and cos of a vector wrong in the other lanes, so it goes alone.
_PERIODIC = """Vector {name}_of(Vector x) {{
Vector moderate = fabs(x) < 65536 ? x : (Vector)(0);
Vector result = {name}(moderate);
if ({any}(moderate != x)) {{
for (int lane = 0; lane < {width}; lane++) {{
Real own = ((Real *)&x)[lane];
if (!(fabs(own) < 65536)) {{
((Real *)&result)[lane] = {name}(own);
}}
}}
}}
return result;
}}"""

# `sequences.py` has the layout of `numbers`, and the reason that this is correct.
_SEQUENCE = """__global Real *buffers[] = {{{buffers}}};
int cores = numbers[0], launches = numbers[1];
volatile __global atomic_int *counters = (volatile __global atomic_int *)(numbers + numbers[2]);
for (int launch = 0; launch < launches; launch++, counters += (1 + cores) * {stride}) {{
__global const int *row = numbers + 3 + launch * {row};
int groups = numbers[row[0]];
for (int turn = 0; turn < cores; turn++) {{
int share = (get_group_id(0) + turn) % cores, done = 0;
int first = (long)groups * share / cores, end = (long)groups * (share + 1) / cores;
volatile __global atomic_int *taken = counters + (1 + share) * {stride};
for (;; done++) {{
int group = first + atomic_fetch_add_explicit(taken, 1, memory_order_relaxed);
if (group >= end) break;
run_group(group, numbers + row[0], {arguments});
}}
if (done) atomic_fetch_add_explicit(counters, done, memory_order_acq_rel);
}}
if (launch + 1 == launches) return;
for (int polls = 0; atomic_load_explicit(counters, memory_order_acquire) < groups; polls++) {{
if (polls == {most_polls}) return;
}}
}}"""
_MOST_POLLS = 1 << 22  # a millisecond or two


def _space(array: str) -> str:
    if array.startswith(("array", "out", "strip")):
        return "__global"
    return "__local" if array == "scratch" else "__private"


def _function(head: str, arguments: Sequence[str], body: Sequence[str]) -> str:
    return "\n".join([head, ",\n".join(arguments), ") {", *body, "}"])


def _kernel(signature: KernelSignature, arguments: Sequence[str], body: Sequence[str]) -> str:
    head = f"__kernel __attribute__((reqd_work_group_size({signature.items}, 1, 1)))\nvoid run("
    return _function(head, arguments, body)


def _sequence_kernel(signature: KernelSignature) -> str:
    buffers = [f"buffer{n}" for n in range(signature.sequence_buffers)]
    count, has_scratch = signature.arrays + signature.outputs, bool(signature.local_floats)
    passed = [f"buffers[row[{1 + n}]]" for n in range(count)] + ["scratch"] * has_scratch
    body = _SEQUENCE.format(
        buffers=", ".join(buffers),
        arguments=", ".join(passed),
        row=1 + count,
        stride=COUNTER_STRIDE,
        most_polls=_MOST_POLLS,
    )
    arguments = ["__global int *numbers", *(f"__global Real *{name}" for name in buffers)]
    return _kernel(signature, arguments + ["__local Real *scratch"] * has_scratch, [body])


class OpenClSyntax(Syntax):
    rounds_as_written = has_all_functions = may_overwrite = True
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    lane_names = tuple(f"s{number:x}" for number in range(16))
    operations: ClassVar = C_LIKE | {
        ops.ABSOLUTE: "fabs({0})",
        ops.MINIMUM: "fmin({0}, {1})",
        ops.MAXIMUM: "fmax({0}, {1})",
        ops.SINE: "sin_of({0})",
        ops.COSINE: "cos_of({0})",
        ops.ANGLE: "atan2({0}, {1})",
        kernels.HYPOT: "hypot({0}, {1})",
        kernels.TANH: "tanh({0})",
        kernels.LOG10: "log10({0})",
        kernels.TRUNCATED_REMAINDER: "fmod({0}, {1})",
        kernels.ROUND: "rint({0})",
        kernels.IS_FINITE: "(fabs({0}) < INFINITY ? (Vector)(1) : (Vector)(0))",
    }
    splat = "(Vector)({})".format
    choose = "({} ? {} : {})".format
    from_bits = "as_float({})".format
    to_bits = "as_int({})".format
    to_float = "(Real)({})".format

    def program(self, signature: KernelSignature, body: str) -> str:
        real = "double" if self.is_double else "float"
        restrict = "restrict " * (not signature.overwritten)
        written = "volatile int *" if signature.atomic else f"Real *{restrict}"
        arguments = [
            "__global const int *restrict numbers",
            *(
                f"__global const Real *{'restrict ' * (n not in signature.overwritten)}array{n}"
                for n in range(signature.arrays)
            ),
            *(f"__global {written}out{n}" for n in range(signature.outputs)),
            *["__local Real *restrict scratch"] * bool(signature.local_floats),
        ]
        subgroups = [
            "int subgroup = get_sub_group_id(), subgroups = get_num_sub_groups();",
            "int member = get_sub_group_local_id(), members = get_sub_group_size();",
        ]
        lines = [
            # Left to the compiler, the rounding could differ from one loop to the next.
            "#pragma OPENCL FP_CONTRACT OFF",
            *["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"] * self.is_double,
            f"typedef {real} Real;",
            f"typedef {real}{self.width if self.width > 1 else ''} Vector;",
            *[_VECTOR_ACCESS.format(width=self.width)] * (self.width > 1),
            *[_PREFETCH] * ("PREFETCH(" in body),
            *(
                _PERIODIC.format(name=name, width=self.width, any="any" * (self.width > 1))
                for name in ("sin", "cos")
                if f"{name}_of(" in body
            ),
        ]
        if signature.sequence_buffers:
            head = "__attribute__((noinline)) void run_group("
            lines.append(_function(head, ["int group", *arguments], ["int item = 0;", body]))
            return "\n".join([*lines, _sequence_kernel(signature)])
        ids = ["int group = get_group_id(0), item = get_local_id(0);"]
        ids += subgroups * signature.subgroups
        return "\n".join([*lines, _kernel(signature, arguments, [*ids, body])])

    def declare(self, kind: str, name: str) -> str:
        return f"{TYPES[kind][0]} {name}"

    def either(self, condition: str, yes: str, no: str) -> str:
        return super().either(f"(long)({condition})" if self.is_double else condition, yes, no)

    def parameter(self, first_word: int, number: int) -> str:
        if self.is_double:
            return f"as_double(vload2({number}, numbers + {first_word}))"
        return super().parameter(first_word, number)

    def is_nan(self, vector: str) -> str:
        return f"{vector} != {vector}"

    def load(self, array: str, at: str) -> str:
        return f"{array}[{at}]" if self.width == 1 else f"LOAD({_space(array)}, {array} + ({at}))"

    def store(self, array: str, at: str, vector: str) -> str:
        if self.width == 1:
            return f"{array}[{at}] = {vector};"
        return f"STORE({_space(array)}, {array} + ({at}), {vector});"

    def prefetch(self, array: str, at: str) -> str:
        return f"PREFETCH({array} + ({at}));"

    def floats(self, name: str) -> str:
        return f"Real {name}[{self.width}];"

    def shuffle(self, vector: str, mask: str) -> str:
        lanes = (self.lane(vector, n) for n in range(self.width))
        return self.splat(", ".join(f"sub_group_shuffle_xor({each}, {mask})" for each in lanes))

    def exchange(self, at: str, expected: str, bits: str) -> str:
        return (
            f"int found = atomic_cmpxchg(out0 + ({at}), {expected}, {bits});\n"
            f"done = found == {expected};\n{expected} = found;"
        )


class WgslSyntax(Syntax):
    rounds_as_written = has_all_functions = may_overwrite = False
    barrier = "workgroupBarrier();"
    lane_names = "xyzw"
    operations = C_LIKE
    splat = "Vector({})".format
    choose = "select({2}, {1}, {0})".format
    from_bits = "bitcast<f32>({})".format
    to_bits = "bitcast<i32>({})".format
    to_float = "f32({})".format

    def program(self, signature: KernelSignature, body: str) -> str:
        written = "atomic<i32>" if signature.atomic else "f32"
        bindings = [
            "<storage, read> numbers: array<i32>",
            *(f"<storage, read> array{n}: array<f32>" for n in range(signature.arrays)),
            *(f"<storage, read_write> out{n}: array<{written}>" for n in range(signature.outputs)),
        ]
        indices = {"item": "local_invocation_index"}
        if signature.subgroups:
            indices |= {"subgroup": "subgroup_id", "subgroups": "num_subgroups"}
            indices |= {"member": "subgroup_invocation_id", "members": "subgroup_size"}
        scratch = f"var<workgroup> scratch: array<f32, {signature.local_floats}>;"
        lines = [
            f"alias Vector = {self._vector_of('f32')};",
            f"alias Bits = {self._vector_of('u32')};",
            *(f"@group(0) @binding({n}) var{each};" for n, each in enumerate(bindings)),
            *[scratch] * bool(signature.local_floats),
            f"@compute @workgroup_size({signature.items})",
            "fn run(",
            "@builtin(workgroup_id) place: vec3u,",
            "@builtin(num_workgroups) grid: vec3u,",
            *(f"@builtin({name}) {name}: u32," for name in indices.values()),
            ") {",
            *(f"let {ours} = i32({theirs});" for ours, theirs in indices.items()),
            # A large array has more groups than one dimension of a dispatch allows.
            "let group = i32(place.y * grid.x + place.x);",
            "if (group >= numbers[0]) { return; }",
        ]
        return "\n".join([*lines, body, "}"])

    def declare(self, kind: str, name: str) -> str:
        return f"var {name}: {TYPES[kind][1]}"

    def is_nan(self, vector: str) -> str:
        """By its bits, since compilers may fold `x != x`."""
        bits = f"bitcast<{self._vector_of('u32')}>({vector})"
        return f"({bits} & Bits(0x7fffffffu)) > Bits(0x7f800000u)"

    def load(self, array: str, at: str) -> str:
        return self.splat(", ".join(self._elements(array, at)))

    def store(self, array: str, at: str, vector: str) -> str:
        places = enumerate(self._elements(array, at))
        return "\n".join(f"{place} = {self.lane(vector, n)};" for n, place in places)

    def floats(self, name: str) -> str:
        return f"var {name}: array<f32, {self.width}>;"

    def shuffle(self, vector: str, mask: str) -> str:
        return f"subgroupShuffleXor({vector}, u32({mask}))"

    def exchange(self, at: str, expected: str, bits: str) -> str:
        return (
            f"let found = atomicCompareExchangeWeak(&out0[{at}], {expected}, {bits});\n"
            f"done = found.exchanged;\n{expected} = found.old_value;"
        )

    def _vector_of(self, scalar: str) -> str:
        return scalar if self.width == 1 else f"vec{self.width}<{scalar}>"

    def _elements(self, array: str, at: str) -> list[str]:
        return [f"{array}[{at}{f' + {n}' * bool(n)}]" for n in range(self.width)]
