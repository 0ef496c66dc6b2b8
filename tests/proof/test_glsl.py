"""What the proof says of GLSL pairs, written by hand so that no sample could tell them apart."""

from dataclasses import replace

import pytest

import codemotion
from codemotion.languages.glsl.rewriting import vertex_edits
from codemotion.optimize.conditions import conditions_for
from codemotion.optimize.options import make_options
from codemotion.optimize.verification import verify_pair
from codemotion.proof import ProofStatus
from codemotion.verify import Evidence
from tests.support.glsl_pairs import VERTEX, fragment, in_version
from tests.support.proofs import outcome, programs

DECLARED = "uniform int mode, count, a, b; uniform float weights[4];"


def rarely(statements, before=""):
    """In a branch that the judge's scenes do not reach."""
    body = f"""vec4 c = texture2D(image, uv); float x = c.r, y = c.g;
    if (mode * 7 + count * 1000 == 123456) {{ {statements} }}
    gl_FragColor = c + x;"""
    return VERTEX, fragment(body, DECLARED + before)


def modern(pair, version="330"):
    return [in_version(text, version) for text in pair]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = (x + y) * amount;", "x = amount * y + x * amount;"),
        ("x = x / amount / y;", "x = x / (y * amount);"),
        ("x = (x * 0.1 + 0.7) * 0.3;", "x = x * 0.03 + 0.21;"),
        ("x = sin((x + 0.1) * 0.3);", "x = sin(x * 0.3 + 0.03);"),
        ("x = y < 0.5 ? x : y;", "if (y >= 0.5) x = y;"),
        ("x = abs(clamp(y, 0.0, 1.0));", "x = min(max(y, 0.0), 1.0);"),
        ("x = weights[a];", "\n\nint i = a; x = weights[i];"),
        ("for (int i = 0; i < 2; i++) x += y;", "x += 2.0 * y;"),
        (
            "for (int i = 0; i < a; i++) { x *= y; if (x < 0.1) break; }",
            "int n = 0; float z = x; for (; n < a; n++) { z = y * z; if (z < 0.1) break; } x = z;",
        ),
        (
            "switch (a) { case 1: x = y; case 2: x *= 2.0; break; default: x = 0.0; }",
            "switch (a) { case 1: x = y; case 2: x = x + x; break; default: x -= x; }",
        ),
    ],
)
def test_equal_formulas_are_proved(old, new):
    assert outcome(modern(rarely(old)), modern(rarely(new))) is ProofStatus.PROVED


LOOP = "for (int i = 0; i < a; i++) {{ {} }}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x *= 0.5;", "x *= 0.50001;"),
        ("x = 4096.0 * x + 1e-6 * y;", "x = 4096.0 * x + 1.1e-6 * y;"),
        ("x = fract(x * 43758.5453);", "x = fract(x * 43758.55);"),
        ("x = float(x == 4096.0);", "x = float(x == 4096.0005);"),
        ("x = float(x < y);", "x = float(x <= y);"),
        ("x = (x + 8388608.0) - 8388608.0;", ""),
        ("x = float(a - b);", "x = float(a) - float(b);"),
        ("x = float(a == b);", "x = float(float(a) == float(b));"),
        ("x = float(a / 2);", "x = float(uint(a) / 2u);"),
        ("", "if (x == 0.0) discard;"),
        tuple(
            f"for (int i = 0; i < 4; i{step}) {{ x += y; if (x > 2.0) break; }}"
            for step in ("++", "--")
        ),
        ("x = weights[a];", "x = weights[b];"),
        (
            "vec2 v[2]; v[0] = v[1] = uv; v[a].x = y; x = v[0].x;",
            "vec2 v[2]; v[0] = v[1] = uv; v[a].y = y; x = v[0].x;",
        ),
        ("c = textureProj(image, c);", "c = textureProj(image, c.xyz, c.w);"),
        (LOOP.format("x += y;"), LOOP.format("x += y;").replace("i < a", "i <= a")),
        (LOOP.format("x += y; y *= 0.5;"), LOOP.format("y *= 0.5; x += y;")),
        (
            LOOP.format("x = y; y = c.b; c.b = c.a; c.a *= 0.5;"),
            LOOP.format("x = y; y = c.b; c.b = c.a; c.a *= 0.6;"),
        ),
        (LOOP.format("x += y; if (x > 2.0) break;"), LOOP.format("x += y; if (x > 2.0) continue;")),
        (
            LOOP.format("y += x; if (y > 2.0) discard;"),
            LOOP.format("y += x; if (y > 3.0) discard;"),
        ),
        (
            LOOP.format("for (int j = 0; j < i; j++) x += float(j);"),
            LOOP.format("for (int j = 0; j < i; j++) x += float(i);"),
        ),
        (
            LOOP.format("y += x; if (y > 2.0) { gl_FragColor = c * y; return; }"),
            LOOP.format("y += x; if (y > 2.0) { gl_FragColor = c * x; return; }"),
        ),
        (
            "switch (a) { case 1: x = y; case 2: x *= 2.0; }",
            "switch (a) { case 1: x = y; break; case 2: x *= 2.0; }",
        ),
    ],
)
def test_unequal_formulas_are_not(old, new):
    old, new = modern(rarely(old)), modern(rarely(new))
    assert (outcome(old, old), outcome(old, new)) == (ProofStatus.PROVED, ProofStatus.UNEQUAL)


def test_unequal_formulas_are_never_the_same_whatever_sampling_finds():
    old, new = programs(*rarely("x *= 0.5;")), programs(*rarely("x *= 0.5001;"))
    conditions = conditions_for(old, make_options().assumptions)
    comparison = verify_pair(old, new, conditions)
    assert comparison.verdict == "inconclusive"
    assert "gl_FragColor.x" in comparison.message
    assert verify_pair(old, old, conditions).evidence == Evidence(proved=True)


def carrying(value, use="{}", old="", new="", version="330"):
    """A pair that computes `value`, and one that carries it. `old` and `new` are qualifiers."""
    vertex, text = modern((VERTEX, fragment(f"gl_FragColor = vec4({use});")), version)
    vertex = vertex.replace("out vec2 uv", f"uniform float amount; {old} out vec2 uv")
    text = text.replace("in vec2 uv", f"{old} in vec2 uv")
    writing = vertex.replace("void", f"{new} out float k; void").replace("}", f"k = {value}; }}")
    reading = text.replace("void", f"{new} in float k; void").replace("{}", "k")
    return (vertex, text.replace("{}", f"({value})")), (writing, reading)


@pytest.mark.parametrize(
    ("value", "old", "new", "is_proved"),
    [
        ("uv.x * sin(amount) - uv.y", "", "", True),
        ("amount > 0.0 ? uv.x : 1.0", "centroid", "centroid", True),
        ("uv.x * 2.0", "noperspective", "noperspective", True),
        ("sin(uv.x * uv.y)", "flat", "flat", True),
        ("sin(amount)", "", "flat", True),
        ("uv.x * uv.y", "", "", False),
        ("abs(uv.x)", "", "", False),
        ("amount / uv.x", "", "", False),
        ("uv.x * 2.0", "", "flat", False),
        ("uv.x * 2.0", "", "noperspective", False),
        ("uv.x * 2.0", "centroid", "", False),
    ],
)
def test_a_carrier_is_its_vertex_value_only_if_that_is_affine(value, old, new, is_proved):
    assert (outcome(*carrying(value, old=old, new=new)) is ProofStatus.PROVED) is is_proved


def test_only_a_flat_carrier_may_reach_a_step():
    assert outcome(*carrying("amount * 3.0", "floor({})", new="flat")) is ProofStatus.PROVED
    pairs = carrying("amount * 3.0", "floor({})")
    assert outcome(*pairs) is ProofStatus.UNEQUAL
    assert outcome(*pairs, assume="tolerant-steps") is ProofStatus.PROVED


@pytest.mark.parametrize("form", ["sin({}) * %s", "sin({}) * %s + uv.y", "fract({}) * %s"])
@pytest.mark.parametrize(("factor", "is_proved"), [("4.0", True), ("43758.5", False)])
def test_no_promise_covers_the_seed_of_a_hash(form, factor, is_proved):
    pairs = carrying("uv.x * 12.9", f"fract({form % factor})")
    assert (outcome(*pairs, assume="tolerant-steps") is ProofStatus.PROVED) is is_proved


@pytest.mark.parametrize("stage", [0, 1])
def test_a_carrier_must_be_as_precise_as_what_it_replaces(stage):
    old, new = carrying("uv.x * amount", version="300 es")
    assert outcome(old, new) is ProofStatus.PROVED
    coarse = list(new)
    coarse[stage] = new[stage].replace("float k", "mediump float k")
    assert outcome(old, coarse) is ProofStatus.UNEQUAL


@pytest.mark.parametrize("declared", ["float half_of", "float v", "float t"])
def test_no_value_may_lose_precision(declared):
    old = modern(
        rarely(
            "float t = x * amount; x = half_of(y + t);",
            "float half_of(float v) { return v / 2.0; }",
        ),
        "300 es",
    )
    new = old[0], old[1].replace(declared, f"mediump {declared}")
    assert outcome(old, new) is ProofStatus.UNEQUAL


def test_a_member_has_its_own_precision():
    def pair(precision):
        body = "S s = S(x * amount); x = sin(s.held);"
        return modern(rarely(body, f"struct S {{ {precision} float held; }};"), "300 es")

    assert outcome(pair(""), pair("highp")) is ProofStatus.PROVED
    assert outcome(pair(""), pair("lowp")) is ProofStatus.UNEQUAL


@pytest.mark.parametrize(
    ("old", "held", "is_proved"),
    [("highp", "highp", True), ("highp", "mediump", False), ("mediump", "mediump", True)],
)
def test_a_new_per_draw_value_is_as_precise_as_what_its_uniforms_went_into(old, held, is_proved):
    def pair(statements):
        return modern(
            rarely(f"{old} float p = x; {statements}", "uniform mediump float k;"), "300 es"
        )

    found = outcome(pair("x = p / k;"), pair(f"{held} float h = k, s = 1.0 / h; x = p * s;"))
    assert (found is ProofStatus.PROVED) is is_proved


def test_a_coarse_negation_does_not_excuse_a_coarse_value():
    def pair(precision):
        vertex = "#version 100\nattribute vec4 at; void main() { gl_Position = at; }"
        body = f"lowp float m = -k; {precision} float d = k; gl_FragColor = vec4(sin(d) * m);"
        head = "#version 100\nprecision highp float;\nuniform float k;"
        return vertex, f"{head} void main() {{ {body} }}"

    assert outcome(pair("highp"), pair("lowp")) is ProofStatus.UNEQUAL


def test_a_proof_for_the_desktop_does_not_settle_the_precisions_of_es():
    def pair(precision):
        vertex = "attribute vec4 at; void main() { gl_Position = at; }"
        es = f"precision highp float;\n#define P {precision}"
        head = f"#ifdef GL_ES\n{es}\n#else\n#define P\n#endif"
        body = "P float t = amount * 3.0; gl_FragColor = vec4(sin(t));"
        return vertex, f"{head}\nuniform float amount; void main() {{ {body} }}"

    assert outcome(pair("highp"), pair("highp")) is ProofStatus.PROVED
    assert outcome(pair("highp"), pair("mediump")) is ProofStatus.UNEQUAL


def test_a_colour_is_affine_only_if_promised_and_clamped():
    vertex = """varying float k;
    void main() {{ gl_Position = gl_Vertex; gl_FrontColor = gl_Color; {} }}"""
    text = "varying float k; void main() {{ gl_FragColor = vec4({}); }}"
    old = vertex.format(""), text.format("gl_Color.r * 2.0")
    clamped = vertex.format("k = clamp(gl_Color.r, 0.0, 1.0) * 2.0;"), text.format("k")
    raw = vertex.format("k = gl_Color.r * 2.0;"), text.format("k")
    assert outcome(old, clamped, assume="smooth-colors") is ProofStatus.PROVED
    assert outcome(old, clamped) is ProofStatus.UNEQUAL
    assert outcome(old, raw, assume="smooth-colors") is ProofStatus.UNEQUAL


def test_old_vertex_outputs_keep_their_values_unless_the_pair_is_exclusive():
    text = fragment("gl_FragColor = vec4(amount);")
    old, new = (VERTEX, text), (VERTEX.replace("= coordinate", "= coordinate.yx"), text)
    assert outcome(old, new) is ProofStatus.UNEQUAL
    assert outcome(old, new, assume="exclusive-pair") is ProofStatus.PROVED
    moved = VERTEX.replace("= position", "= position.yxzw"), text
    assert outcome(old, moved, assume="exclusive-pair") is ProofStatus.UNEQUAL


INTERFACE = (
    """#version 330
layout(location = 0) in vec4 position; uniform float idle; out vec2 uv;
void main() { gl_Position = position; uv = position.xy; }""",
    """#version 330
layout(std140) uniform Lights { float first; vec2 spare; float last; };
uniform Camera { layout(row_major) mat2 turn; } camera;
uniform float gain; in vec2 uv; layout(location = 0, index = 0) out vec4 color;
void main() { color = vec4(camera.turn * uv + gl_FragCoord.xy, first * gain, last); }""",
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("location = 0) in", "location = 1) in"),
        ("index = 0", "index = 1"),
        ("std140", "shared"),
        ("vec2 spare", "vec3 spare"),
        ("float first; vec2 spare; float last;", "float last; vec2 spare; float first;"),
        ("row_major", "column_major"),
        ("uniform Camera", "layout(std140) uniform; uniform Camera"),
        ("uniform float gain", "uniform int gain"),
        ("out vec2 uv", "invariant out vec2 uv"),
        ("in vec2 uv;", "in vec2 uv; layout(origin_upper_left) in vec4 gl_FragCoord;"),
        ("uniform float idle;", "invariant gl_Position;"),
        ("out vec4 color;", "out vec4 color; out vec4 extra;"),
    ],
)
def test_a_changed_declaration_refutes(old, new):
    assert outcome(INTERFACE, [text.replace(old, new) for text in INTERFACE]) is ProofStatus.REFUTED


@pytest.mark.parametrize("new", ["", "uniform int idle;", "uniform float idle, added;"])
def test_an_unused_vertex_declaration_may_change(new):
    changed = [text.replace("uniform float idle;", new) for text in INTERFACE]
    assert outcome(INTERFACE, changed) is ProofStatus.PROVED


def tap(x, y=0.0):
    return f"texture2D(image, uv + texel * vec2({x}, {y}))"


SQUARE = f"{tap(1.0)} * 0.1 + {tap(2.0)} * 0.3 + {tap(1.0, 1.0)} * 0.2 + {tap(2.0, 1.0)} * 0.6"


@pytest.mark.parametrize(
    ("old", "new", "is_proved"),
    [
        (f"{tap(1.0)} * 0.1 + {tap(2.0)} * 0.3", f"{tap(1.75)} * 0.4", True),
        (SQUARE, f"{tap(1.75, 0.6666667)} * 1.2", True),
        (SQUARE, f"{tap(1.75, 0.667)} * 1.2", False),
        (SQUARE, f"{tap(1.75, 0.6666667)} * 1.201", False),
        (f"{tap(1.0)} * 0.1 + {tap(2.0)} * 0.3", f"{tap(1.25)} * 0.4", False),
        (f"{tap(1.0)} * 0.1 + {tap(2.0)} * 0.3", f"{tap(1.75, 0.01)} * 0.4", False),
        (f"{tap(1.0)} * 0.2 + {tap(3.0)} * 0.2", f"{tap(2.0)} * 0.4", False),
    ],
)
def test_a_merged_tap_is_a_blend_of_its_neighbours(old, new, is_proved):
    pairs = rarely(f"c = {old};"), rarely(f"c = {new};")
    promised = {"assume": ["linear-filtering", "texel-aligned"], "texel_size": "texel"}
    assert (outcome(*pairs, **promised) is ProofStatus.PROVED) is is_proved
    assert outcome(*pairs) is ProofStatus.UNEQUAL


def test_a_declared_constant_is_its_value():
    pairs = rarely("x *= amount;"), rarely("x *= 0.25;")
    assert outcome(*pairs, constants={"amount": 0.25}) is ProofStatus.PROVED
    assert outcome(*pairs, constants={"amount": 0.5}) is ProofStatus.UNEQUAL


def test_what_the_host_uploads_is_part_of_the_proof():
    result = codemotion.optimize(*rarely("x *= cos(amount * 3.0);"), assume="host-precomputes")
    other = codemotion.optimize(*rarely("x *= cos(amount * 3.1);"), assume="host-precomputes")
    assert result.evidence.proved
    assert result.fragment == other.fragment
    wrong = replace(result.conditions, uploads=other.conditions.uploads)
    assert not verify_pair(result.original, result.rewritten, wrong).same


def test_an_unproved_rewrite_is_dropped(monkeypatch):
    pair = rarely("c = texture2D(image, uv + texel * 0.5);")
    assert codemotion.optimize(*pair).changed
    insert = vertex_edits.lines_before

    def misspelled(source, offset, lines, indent):
        return insert(source, offset, [line.replace("0.5", "0.50005") for line in lines], indent)

    monkeypatch.setattr(vertex_edits, "lines_before", misspelled)
    result = codemotion.optimize(*pair)
    assert (result.changed, result.evidence) == (False, None)
    assert "not equal" in result.warnings[0].message


@pytest.mark.parametrize("assume", [(), "host-precomputes"])
@pytest.mark.parametrize(
    "factor",
    [
        "on && (t += 0.25) > 0.5 ? 0.25 : 0.5",
        "(on ? off : t > 0.5) ? t : float(a)",
        "float((on ? 1 : int(t)) + a)",
    ],
)
def test_truths_and_whole_numbers_survive_passing_as_floats(factor, assume):
    body = f"float t = amount, k = {factor}; gl_FragColor = texture2D(image, uv + texel * k);"
    text = fragment(body, f"{DECLARED} uniform bool on, off;")
    result = codemotion.optimize(*modern((VERTEX, text)), assume=assume)
    assert (result.evidence, result.warnings) == (Evidence(proved=True), ())


def test_a_proof_stands_in_for_excused_pixels_but_not_for_a_picture():
    text = fragment("gl_FragColor = texture2D(image, uv + texel * (amount * 4000.0 + 9000.0));")
    result = codemotion.optimize(VERTEX, text)
    assert result.evidence == Evidence(proved=True)
    moved = programs(result.vertex.replace("9000.0", "9000.02"), result.fragment)
    assert not verify_pair(result.original, moved, result.conditions).same
    blank = programs(VERTEX, fragment("gl_FragColor = vec4(sqrt(-1.0 - abs(uv.x)));"))
    comparison = verify_pair(blank, blank, result.conditions)
    assert (comparison.verdict, comparison.evidence.proved) == ("inconclusive", True)
