"""Rewrites stay right, and still gain, under macros that the optimizer did not try."""

import itertools
import re

import pytest

import codemotion
from bench.harness.canvas import open_canvas
from bench.harness.hosting import Setting
from bench.harness.rewrites import check_rewrite
from tests.support import glslang
from tests.support.glsl_pairs import VERTEX, fragment, in_version

# It can move whatever else the shader does, so each test also shows that the rest is not held up.
SPARE_TAP = "gl_FragColor += texture2D(image, uv * 0.5 + texel.yx);"
TAP = "gl_FragColor = texture2D(image, p + texel);"
BITS = [f"#define F {bits}\n" for bits in range(4)]


@pytest.fixture
def holds(driver):
    """Optimizes a pair with no macros, and then compiles it as each of the hosts would."""
    glslang.require()

    def check(vertex, text, hosts, gains=True, **options):
        result = codemotion.optimize(vertex, text, **options)
        assert not result.warnings
        assert gains is None or (result.gain_from_motion > 0) == gains
        with open_canvas(driver) as canvas:
            for host in hosts:
                setting = Setting(None, host) if isinstance(host, str) else host
                old, new = (
                    setting.stages({"v": v, "f": f}, "f" if v == f else "v", "f")
                    for v, f in ((vertex, text), (result.vertex, result.fragment))
                )
                assert check_rewrite(canvas, old, new, {}, range(1))
        return result

    return check


def branch(bit, text, otherwise=None):
    rest = "" if otherwise is None else f"\n#else\n{otherwise}"
    return f"\n#if F & {bit}\n{text}{rest}\n#endif\n"


def flips(*edits):
    chosen = (itertools.combinations(edits, count) for count in range(len(edits) + 1))
    return [Setting(None, "", edits=each) for each in itertools.chain(*chosen)]


LOOP = "gl_FragColor = vec4(0.0); for (int i = 0; i < 3; i++) {{ {} gl_FragColor += {}; }}"
LOOP_TAP = "texture2D(image, p + texel * float(i + 1))"
BODIES = {
    "one branch arms another": f"bool on = false;{branch(1, 'on = true;')}"
    f"if (on) {{{branch(2, 'p *= 2.0;')}}}{TAP}",
    "a branch that is taken": branch(1, "", "p *= 2.0;") + TAP,
    "a lane": branch(1, "p.y = 1.0 - p.y;") + TAP,
    "an increment": branch(1, "--p.x;") + branch(2, "(p).y++;") + TAP,
    "an output argument": branch(1, "twice(p);") + TAP,
    "a global that a helper assigns": f"g = p;{branch(1, 'bump();')}p = g;{TAP}",
    "a macro that assigns": branch(1, "GROW(p)") + TAP,
    "a local that hides another": f"{{{branch(1, 'vec2 p;')}p = uv * 2.0;}}{TAP}",
    "a local that hides a uniform": f"{{{branch(1, 'vec2 texel = vec2(0.1);')}{TAP}}}",
    "a local of two types": branch(1, "float n = 3.0;", "vec2 n = vec2(1.0, 2.0);")
    + f"n *= 0.0; n += 0.1; p += length(n);{TAP}",
    "a lone if": f"{branch(1, 'if (amount > 99.0)')}p *= 2.0;{TAP}",
    "a lone else": f"if (amount > 99.0) p *= 2.0;{branch(1, 'else p *= 3.0;')}{TAP}",
    "the body of an if": f"if (amount > 99.0){branch(1, 'p.x = 0.0;')}p *= 2.0;{TAP}",
    "two factors": f"p = p * 0.5 + 0.25{branch(1, '* 2.0')}{branch(2, '+ 0.1')};{TAP}",
    "half an assignment": f"vec2 q;{branch(1, 'p =', 'q =')}uv * 2.0;{TAP}",
    "an argument": f"p = max(p,{branch(1, '0.5', '0.0')});{TAP}",
    "a break": LOOP.format(branch(1, "if (i == 1) break;"), LOOP_TAP),
    "a continue that is taken": LOOP.format(branch(1, "", "if (i == 1) continue;"), LOOP_TAP),
    "the counter is assigned": LOOP.format(branch(1, "i++;"), LOOP_TAP),
    "the counter is read": LOOP.format(branch(1, "gl_FragColor.x += float(i);"), LOOP_TAP),
    "a dead variable": f"vec2 d = texel * 2.0; p += d;{TAP}{branch(1, 'gl_FragColor.xy += d;')}",
    "another caller": f"gl_FragColor = tap(1.0);{branch(1, 'gl_FragColor += tap(2.0);')}",
    "a return in a helper": f"p = early(p);{TAP}",
    "a return that is taken": f"p = late(p);{TAP}",
}
HELPERS = f"""vec2 g;
#define GROW(v) v *= 2.0;
void twice(inout vec2 v) {{ v *= 2.0; }}
void bump() {{ g += 0.25; }}
vec4 tap(float k) {{ return texture2D(image, uv + k * texel); }}
vec2 early(vec2 v) {{{branch(1, "return v;")}return v * 2.0; }}
vec2 late(vec2 v) {{{branch(1, "", "return v;")}return v * 2.0; }}"""


@pytest.mark.parametrize("name", BODIES)
def test_branches_in_code(holds, name):
    holds(VERTEX, fragment(f"vec2 p = uv;{BODIES[name]}\n{SPARE_TAP}", HELPERS), BITS)


GLOBALS = {
    "a function": (
        branch(1, "vec2 f(vec2 v) { return v * v; }", "vec2 f(vec2 v) { return v; }"),
        "p = f(p);",
    ),
    "a function with effects": (
        "vec2 g;" + branch(1, "void f() { g *= 2.0; }", "void f() {}"),
        "g = p; f(); p = g;",
    ),
    "an overload of a built-in": (
        branch(1, "vec2 abs(vec2 v) { return v * 3.0; }"),
        "p += abs(texel);",
    ),
    "a constant": (branch(1, "const float K = 2.0;", "const float K = 3.0;"), "p *= K;"),
    "a uniform or a macro": (branch(1, "#define K 2.0", "uniform float K;"), "p *= K;"),
    "a uniform of two types": (branch(1, "uniform vec2 K;", "uniform float K;"), "p *= K;"),
    "a macro over a uniform": (branch(1, "#define amount 2.0"), "p *= amount;"),
    "a macro that may be empty": (branch(1, "#define M * 2.0", "#define M"), "p = p + 0.5 M;"),
    "a statement or nothing": (branch(1, "#define M(v) v *= 2.0;", "#define M(v)"), "M(p)"),
    "a loose argument": (branch(1, "#define M(v) v * 2.0", "#define M(v) (v)"), "p = M(p + 0.5);"),
    "a target": (branch(1, "#define M p", "#define M q"), "vec2 q; M = uv * 2.0;"),
    "a derived switch": (branch(1, "#define ON"), "\n#ifdef ON\np *= 2.0;\n#endif\n"),
    "an undef": ("#define K 2.0" + branch(1, "#undef K\n#define K 3.0"), "p *= K;"),
    "a length": (
        branch(1, "const int N = 2;", "const int N = 3;") + "uniform float w[N];",
        "p += w[1];",
    ),
}


@pytest.mark.parametrize("name", GLOBALS)
def test_branches_among_declarations(holds, name):
    before, body = GLOBALS[name]
    holds(VERTEX, fragment(f"vec2 p = uv;{body}{TAP}{SPARE_TAP}", before), BITS[:2])


@pytest.mark.parametrize(
    ("default", "use", "given"),
    [
        ("#define HOOK(v)", "HOOK(p)", "HOOK(v) v *= 0.5;"),
        ("#define HOOK(v) (v)", "HOOK(p);", "HOOK(v) v *= 0.5"),
        ("#define HOOK", "HOOK\n", "HOOK p *= 0.5;"),
        ("#define HOOK", "HOOK;", "HOOK p *= 0.5"),
        ("#define HOOK", "p = p + 0.25 HOOK;", "HOOK * 2.0"),
        ("#define HOOK gl_FragColor.a = 1.0;", "HOOK", "HOOK p *= 0.5;"),
        ("", "\n#ifdef HOOK\nHOOK\n#endif\n", "HOOK p *= 0.5;"),
        ("", "\n#ifdef HOOK\nif (amount < 99.0) HOOK();\n#endif\n", "HOOK() p *= 0.5"),
    ],
)
def test_a_hook_of_the_hosts_may_assign_anything(holds, default, use, given):
    body = f"vec2 p = uv; float a = 0.0; a++; {use} a++; a++; {TAP}{SPARE_TAP}"
    holds(VERTEX, fragment(body, f"#ifndef HOOK\n{default}\n#endif"), ["", f"#define {given}\n"])


VERTICES = {
    "assigns a varying": ("", branch(1, "uv *= 2.0;")),
    "returns": ("", branch(1, "return;") + "uv *= 2.0;"),
    "hides a uniform": ("", branch(1, "float texel = 2.0; uv *= texel;")),
    "declares the name": (branch(1, "const float amount = 1.0;"), ""),
    "makes the name a macro": (branch(1, "#define amount 1.0"), ""),
    "captures a function": (branch(1, "#define sin(x) (x)"), ""),
    "overloads a function": ("float sin(float x) { return x; }\n", ""),
    "has a struct of the name": ("struct amount { float x; };\n", ""),
}


@pytest.mark.parametrize("name", VERTICES)
def test_vertex_shaders(holds, name):
    before, last = VERTICES[name]
    vertex = VERTEX.replace("void", before + "void").replace(
        "coordinate;\n}", f"coordinate;{last}}}"
    )
    holds(vertex, fragment(f"vec2 p = uv * sin(amount);{TAP}{SPARE_TAP}"), BITS[:2])


def test_unrelated_switches_hold_nothing_up(holds):
    tints = "".join(f"\n#ifdef T{n}\ngl_FragColor.rgb *= 0.{n + 2};\n#endif" for n in range(7))
    stripes = "\n#ifdef S\nif (mod(gl_FragCoord.y, 2.0) < 1.0) gl_FragColor *= 0.5;\n#endif\n"
    text = fragment(f"vec2 p = uv;{TAP}{SPARE_TAP}{tints}{stripes}")
    result = holds(VERTEX, text, ["", "#define T1\n#define T5\n#define S\n"])
    assert result.gain_from_motion == 2


@pytest.mark.parametrize(
    "step",
    [
        "gl_FragColor += floor(q.x);",
        "float k = q.x; if (k > 0.5) discard;",
        "gl_FragColor += ROUND(q.x);",
    ],
)
def test_a_step_in_an_unread_branch_keeps_its_operand(step):
    body = "vec2 q = uv + texel; gl_FragColor = texture2D(image, q);"
    macro = "#define ROUND(x) floor(x + 0.5)"
    assert codemotion.optimize(VERTEX, fragment(body + branch(1, "gl_FragColor += q.x;"))).changed
    assert not codemotion.optimize(VERTEX, fragment(body + branch(1, step), macro)).changed


def test_arguments_of_a_macro_with_two_definitions_still_move(holds):
    macro = branch(
        1, "#define READ(c) sqrt(texture2D(image, c))", "#define READ(c) texture2D(image, c)"
    )
    result = holds(VERTEX, fragment("gl_FragColor = READ(uv + texel);", macro), BITS[:2])
    assert "READ(tapCoord)" in result.fragment


def single_file(head, body, inner_head=""):
    text = fragment(body, inner_head)
    return f"{head}\n#if defined(VERTEX)\n{VERTEX}#elif defined(FRAGMENT)\n{text}#endif\n"


@pytest.mark.parametrize("is_leading", [True, False])
@pytest.mark.parametrize(
    ("switch", "test", "flipped"),
    [
        ("#define WIDE", "ifdef WIDE", "//#define WIDE"),
        ("//#define WIDE", "ifdef WIDE", "#define WIDE"),
        ("#define WIDE 0", "if WIDE", "#define WIDE 5"),
        ("#define WIDE 1", "if !WIDE", "#define WIDE 0"),
        ("#define WIDE 1", "if WIDE * 2 > 9", "#define WIDE 7"),
    ],
)
def test_a_switch_can_be_flipped_afterwards(holds, switch, test, flipped, is_leading):
    body = f"vec2 p = uv;\n#{test}\np *= 2.0;\n#endif\n{TAP}{SPARE_TAP}"
    text = single_file(switch * is_leading, body, switch * (not is_leading))
    result = holds(text, text, flips((switch, flipped)))
    # The vertex shader can follow a plain switch that it sees too.
    assert ("p + texel" not in result.fragment.split("FRAGMENT")[1]) == (
        is_leading and "*" not in test
    )


def test_switches_in_two_files_are_flipped_apart(holds):
    vertex = "#define ON // v\n" + VERTEX.replace("}", "#ifdef ON\nuv *= 2.0;\n#endif\n}")
    text = "#define ON // f\n" + fragment(
        f"vec2 p = uv;\n#ifdef ON\np *= 0.5;\n#endif\n{TAP}{SPARE_TAP}"
    )
    holds(vertex, text, flips(("#define ON // v", ""), ("#define ON // f", "")))


FAR_TAP = "gl_FragColor = texture2D(image, uv + texel * K);"
DIMMING = "\n#ifdef DIM\ngl_FragColor *= 0.5;\n#endif\n"


@pytest.mark.parametrize("switch", ["//#define DIM", "/* #define DIM */", "/*\n#define DIM\n*/"])
@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("@\n#define K 2.5\n", FAR_TAP),
        ("// Darker.\n@\n// Reach.\nconst float K = 2.5;\n", FAR_TAP),
        ("const float K = 2.5; @\n", FAR_TAP),
        ("@\nuniform float K;\n", FAR_TAP),
        ("@\nfloat reach() { return amount * 2.0; }\n", FAR_TAP.replace("K", "reach()")),
        ("", f"\n@\nfloat K = amount * 2.0;\n\n{FAR_TAP}"),
        (
            "@\n#define TAP(k) texture2D(image, uv + k * texel)\n",
            f"gl_FragColor = vec4(0.25);{DIMMING}gl_FragColor += TAP(1.0) + TAP(2.0);",
        ),
    ],
)
def test_a_commented_switch_stays_when_the_code_beside_it_moves(holds, switch, before, body):
    text = fragment(body + DIMMING, before).replace("@", switch)
    result = holds(VERTEX, text, flips((switch, "\n#define DIM\n")))
    assert (result.vertex.count(switch), result.fragment.count(switch)) == (0, 1)


BLOCK = "#define K 2.0\n/*\n#define K \\\n amount\n*/"
CHAIN = "#define K 2.0\n//#define J amount\n//#define K (J * 2.0)"
SPARE, SWAPPED = "#define K 2.0\n//#define K 3.0", "#define K 3.0"


@pytest.mark.parametrize(
    ("before", "edit"),
    [
        (f"#ifdef FAST\n#define K 1.0\n#else\n{SPARE}\n#endif", (SPARE, SWAPPED)),
        (f"#define K 1.0\n#undef K\n{SPARE}", (SPARE, SWAPPED)),
        ("uniform float K;\n//#define K 3.0", ("//#define", "#define")),
        ("#define K 2.0\n//#define K \\\n// amount", (" 2.0\n//#define K \\\n//", "")),
        (f"{SPARE} /* wide */", (SPARE, SWAPPED)),
        (f"{SPARE} /* wide", (f"{SPARE} /* wide", SWAPPED)),
        (CHAIN, (CHAIN, "#define J amount\n#define K (J * 2.0)")),
        ("#define K sin(amount)\n//#define sin(x) (x)", ("//#define", "#define")),
        (BLOCK, (BLOCK, "#define K amount")),
    ],
)
def test_a_spare_definition_can_be_swapped_in(holds, before, edit):
    text = fragment(FAR_TAP + SPARE_TAP.replace("0.5", "amount"), f"{before}\n")
    assert edit[0] in text
    holds(VERTEX, text, flips(edit))


def test_a_spare_definition_in_the_other_section_or_an_include(holds, tmp_path):
    text = single_file("", FAR_TAP + SPARE_TAP, f"{SPARE}\n").replace(
        "attribute", "#define K 1.0\nattribute", 1
    )
    holds(text, text, flips((SPARE, SWAPPED)))
    (tmp_path / "k.h").write_text(SPARE)
    text = fragment(FAR_TAP + SPARE_TAP, '#include "k.h"\n')
    result = codemotion.optimize(VERTEX, text, include_dirs=[tmp_path])
    assert result.changed
    assert "texel * K" in result.fragment


@pytest.mark.parametrize(
    "before",
    [
        "//#define K 3.0\nuniform float K;\n",
        "uniform float K;\n//#define K(i) (i + 1)\n",
        "uniform float K;\n// #define K to skip this\n",
    ],
)
def test_a_comment_that_cannot_be_turned_on_holds_nothing_up(before):
    assert "texel * K" in codemotion.optimize(VERTEX, fragment(FAR_TAP, before)).vertex


def test_a_commented_macro_that_a_function_has_replaced_holds_nothing_up():
    before = "//#define reach(k) (k * 2.0)\nfloat reach(float k) { return k * 2.0; }\n"
    text = fragment(FAR_TAP.replace("K", "reach(amount)"), before)
    assert "reach(amount)" in codemotion.optimize(VERTEX, text).vertex


def test_a_macro_that_a_spare_definition_names_stays(holds):
    lines = "#define K 2.0\n//#define K J"
    body = f"{FAR_TAP.replace('K', 'J')} gl_FragColor *= K;"
    holds(VERTEX, fragment(body, f"#define J 4.0\n{lines}\n"), flips((lines, "#define K J")))


@pytest.mark.parametrize(
    ("use", "host", "is_unrolled"),
    [
        ("if (i < TAPS) tap *= some[i];", "#define TAPS 2\n", False),
        ("if (i + TAPS < 8) tap *= eight[i + TAPS];", "#define TAPS 6\n", False),
        ("if (i > 0) tap *= eight[i - 1];", "", False),
        ("if (i < 3) tap *= eight[i + FIVE];", "", False),
        ("if (i < 2) tap *= texel[i];", "", False),
        ("\n#if F > 6\nif (i > 0) tap *= eight[i - 1];\n#endif", "#define F 7\n", False),
        ("\n#if F > 6\nif (i < 2) tap *= texel[i];\n#endif", "#define F 7\n", False),
        ("\n#if F > 6\ntap *= float(i);\n#endif", "#define F 7\n", True),
        ("tap *= eight[i + FIVE - 1];", "", True),
    ],
)
def test_unrolling_writes_no_index_out_of_range(holds, use, host, is_unrolled):
    before = "#ifndef TAPS\n#define TAPS 4\n#endif\nconst int FIVE = 5;\n"
    before += "uniform float some[TAPS];\nuniform float eight[8];\n"
    body = f"""gl_FragColor = vec4(0.0);
    for (int i = 0; i < 4; i++) {{
        vec4 tap = texture2D(image, uv + texel * float(i));
        {use}
        gl_FragColor += tap;
    }}{SPARE_TAP}"""
    assert ("for (" not in holds(VERTEX, fragment(body, before), [host]).fragment) == is_unrolled


def test_a_spare_definition_may_make_the_vertex_shader_return(holds):
    lines = "#define DONE\n//#define DONE return;"
    vertex = f"{lines}\n" + VERTEX.replace("}", "DONE\nuv *= 2.0;\n}")
    holds(vertex, fragment(SPARE_TAP.replace("+=", "=")), flips((lines, "#define DONE return;")))


@pytest.mark.parametrize("name", ["WIDE", "PARAMETER_UNIFORM"])
def test_a_commented_undef_in_one_section_can_be_turned_on(holds, name):
    body = f"vec2 p = uv;\n#ifdef {name}\np *= 2.0;\n#endif\n{TAP}{SPARE_TAP}"
    text = single_file("#define WIDE", body, f"//#undef {name}\n")
    hosts = [Setting(None, "#define PARAMETER_UNIFORM\n", edits=(("//#undef", "#undef"),))]
    holds(text, text, hosts)


def test_a_macro_that_was_undefined_first_is_not_copied_alone(holds):
    holds(VERTEX, fragment(FAR_TAP, "#undef K\n#define K 2.0\n"), ["", "#define K 5.0\n"])


@pytest.mark.parametrize("value", ["amount", "reach()", "p.x"])
def test_a_hosts_macro_in_an_untaken_branch_may_name_anything(holds, value):
    body = """vec2 p = uv * amount; p += reach(); gl_FragColor = texture2D(image, p); p = uv * 2.0;
#ifdef GAIN
    gl_FragColor *= GAIN;
#endif
    gl_FragColor += texture2D(image, p + texel);"""
    text = fragment(body, "float reach() { return texel.x * 2.0; }\n")
    holds(VERTEX, text, ["", f"#define GAIN {value}\n"])


def test_a_uniform_that_hides_a_function_stays_behind_its_calls(holds):
    before = "vec2 reach() { return texel * length(texel); }\nuniform float length;\n"
    text = fragment(FAR_TAP.replace("texel * K", "reach() * length") + SPARE_TAP, before)
    holds(f"#version 120\n{VERTEX}", f"#version 120\n{text}", [""])


def test_comments_among_the_arguments_of_a_written_out_macro_stay(holds):
    macro = "#define TAP(x, y) texture2D(image, uv + vec2(x, y) * texel)\n"
    body = "gl_FragColor = TAP(1.0, /* east */ 0.0) * TAP(-1.0, // south-west\n1.0);"
    result = holds(VERTEX, fragment(body, macro), [""])
    assert "TAP" not in result.fragment
    assert all(each in result.fragment for each in ("/* east */", "// south-west"))


def test_a_commented_conditional_stays_whole():
    lines = "//#ifdef GL_ES\n//#define DIM\n//#endif\n"
    result = codemotion.optimize(VERTEX, fragment(f"\n{lines}float K = amount * 2.0;\n\n{FAR_TAP}"))
    assert "amount * 2.0" in result.vertex
    assert lines in result.fragment


def test_prose_about_a_define_is_no_switch():
    comment = "// was a #define, in texels"
    text = fragment(f"\nfloat K = amount * 2.0; {comment}\n{FAR_TAP}")
    assert comment in codemotion.optimize(VERTEX, text).vertex


def test_a_switch_inside_moved_code_still_starts_its_line(holds):
    tap = FAR_TAP.replace("texel * K", "\n//#define DIM\ntexel * 2.5")
    result = holds(VERTEX, fragment(tap + DIMMING), flips(("//#define DIM", "#define DIM")))
    assert re.search(r"\n *//#define DIM\n", result.fragment)


def test_the_condition_around_a_commented_switch_stays():
    group = (
        "#ifdef PARAMETER_UNIFORM\nuniform float K;\n//#define DIM\n#else\n#define K 1.5\n#endif"
    )
    text = fragment(FAR_TAP + DIMMING, group)
    text = f"#if defined(VERTEX)\n{VERTEX}#elif defined(FRAGMENT)\n{text}#endif\n"
    section = codemotion.optimize(text, text).fragment.split("FRAGMENT")[1]
    assert "uniform float K;" not in section
    assert "#ifdef PARAMETER_UNIFORM\n//#define DIM\n#else" in section


def test_a_loop_that_holds_a_commented_switch_is_not_copied():
    tap = "gl_FragColor += texture2D(image, uv + texel * float(i));"
    loop = f"for (int i = 1; i < 4; i++) {{\n//#define DIM\n{tap}{DIMMING}}}"
    result = codemotion.optimize(VERTEX, fragment(f"gl_FragColor = vec4(0.0);{loop}{SPARE_TAP}"))
    assert result.changed
    assert result.fragment.count("#define DIM") == 1


def test_a_copy_of_a_helper_gets_a_prototype_too(holds):
    text = fragment("gl_FragColor = tap(1.0) + tap(2.0);", "vec4 tap(float);")
    text += "vec4 tap(float k) { return texture2D(image, uv + k * texel); }\n"
    assert holds(VERTEX, text, [""]).gain_from_motion == 2


def test_a_helper_that_defines_a_macro_is_not_copied(holds):
    helper = "#define K 1.0\nvec4 tap(float k) { k *= K;\n#undef K\n#define K 2.0\n"
    helper += "return texture2D(image, uv + k * texel); }"
    holds(VERTEX, fragment(f"gl_FragColor = tap(1.0) + tap(2.0);{SPARE_TAP}", helper), [""])


def test_a_written_out_macro_does_not_join_the_text_before_it():
    macro = "#define TAP(k) -texture2D(image, uv + k * texel)"
    result = codemotion.optimize(VERTEX, fragment("gl_FragColor = TAP(1.0)-TAP(2.0);", macro))
    assert "- -texture2D(image, tapCoordPlus2)" in result.fragment


def test_line_numbers_keep_their_values():
    text = fragment(
        f"vec2 p = uv;{TAP}{branch(1, 'gl_FragColor.x = SEED;')}", "#define SEED float(__LINE__)"
    )
    result = codemotion.optimize(VERTEX, text)
    assert (result.changed, result.skipped.location.line) == (False, 5)
    assert codemotion.optimize(VERTEX, text.replace("= SEED", "= 0.0")).changed


def test_a_missing_include_in_any_branch_is_located():
    result = codemotion.optimize(VERTEX, fragment(SPARE_TAP + branch(1, '#include "absent.h"')))
    assert (result.changed, result.skipped.location.line) == (False, 10)


def test_an_include_guard_is_no_switch(tmp_path):
    (tmp_path / "a.h").write_text("#ifndef A_H\n#define A_H\nconst float K = 2.0;\n#endif\n")
    text = fragment("vec2 p = uv * K;" + TAP, '#include "a.h"')
    assert codemotion.optimize(VERTEX, text, include_dirs=[tmp_path]).gain_from_motion == 2


@pytest.mark.parametrize("host", ["precision mediump float;\n", "precision highp float;\n"])
@pytest.mark.parametrize("own", ["", "#ifdef GL_ES\nprecision highp float;\n#endif\n"])
def test_a_precision_that_the_host_gives_both_stages(holds, host, own):
    holds(VERTEX, own + fragment("vec2 p = uv;" + TAP), [Setting("100", host)])


def test_a_uniform_whose_precision_is_up_to_the_host_stays_on_es():
    text = fragment("vec2 p = uv;" + TAP + "gl_FragColor += texture2D(image, uv * 2.0);")
    result = codemotion.optimize(VERTEX, text, target="sgx")
    assert result.changed
    assert "texel" not in result.vertex


def test_a_branch_for_es_counts_although_only_the_host_makes_it_compile(holds):
    body = (
        f"vec2 p = uv * 2.0;\n#ifdef GL_ES\np.y = 1.0 - p.y;\n#endif\n{TAP.replace('texel', '0.1')}"
    )
    holds(VERTEX, fragment(body), ["", Setting("100", "precision highp float;\n")], gains=None)


def test_a_default_precision_in_a_branch(holds):
    head = "#version 100" + branch(1, "precision highp float;", "precision mediump float;")
    text = head + fragment("vec2 p = uv;" + TAP + "gl_FragColor += texture2D(image, uv * 2.0);")
    holds("#version 100\n" + VERTEX, text, ["#define F 0\n", "#define F 1\n"])


@pytest.mark.parametrize("declared", ["uniform float texel;", "uniform vec4 spare, texel;"])
def test_a_uniform_that_the_vertex_shader_only_declares_gives_way(declared):
    result = codemotion.optimize(f"{declared}\n{VERTEX}", fragment("vec2 p = uv;" + TAP))
    assert "uniform vec2 texel;" in result.vertex
    assert ("spare" in declared) == ("uniform vec4 spare;" in result.vertex)


def test_flat_is_added_to_es_only_if_it_is_asked_for():
    text = fragment("gl_FragColor = texture2D(image, uv) * (amount * amount + 0.5);")
    pair = [in_version(each, "300 es") for each in (VERTEX, text)]
    assert "flat" not in codemotion.optimize(*pair).fragment
    result = codemotion.optimize(*pair, assume=["cheap-flat"])
    assert "flat in" in result.fragment
    assert result.promises == ("cheap-flat",)


BOTH = "\n#if A > 1 && B > 1\n{}\n#else\n{}\n#endif\n"  # no single macro takes the first branch
COMBINED = {
    "the function that is called": (
        "void a(vec2 q) {} void b(inout vec2 q) { q *= 2.0; }"
        + BOTH.format("#define CALL b", "#define CALL a"),
        "CALL(p);",
    ),
    "a parameter's qualifier": (
        BOTH.format("#define Q inout", "#define Q in") + "void w(Q vec2 q) { q *= 2.0; }",
        "w(p);",
    ),
    "a branch in a heading": (f"void w({BOTH.format('inout', '')}vec2 q) {{ q *= 2.0; }}", "w(p);"),
    "a pasted name": (
        "#define JOIN(a, b) a##b",
        f"vec2 q1 = uv * 3.0;{BOTH.format('JOIN(q, 1) *= 2.0;', '')}p = q1;",
    ),
    "half of a pasted name": (
        "#define J(a, b) a##b\n#define JOIN(a, b) J(a, b)"
        + BOTH.format("#define N 1", "#define N 0"),
        "vec2 q0 = uv * 2.0, q1 = uv * 3.0; p = JOIN(q, N) + q1 * 2.0;",
    ),
}


@pytest.mark.parametrize("name", COMBINED)
def test_what_only_two_macros_together_change(holds, name):
    before, body = COMBINED[name]
    pair = ("#version 130\n" + t for t in (VERTEX, fragment(f"vec2 p = uv;{body}{TAP}", before)))
    holds(*pair, ["", "#define A 2\n#define B 2\n"], gains=None)


@pytest.mark.parametrize(
    ("default", "body", "given"),
    [
        ("1.0", "float k = amount * 2.0; p *= k; gl_FragColor = vec4(M);", "k"),
        ("q", "vec2 q = uv; M *= 2.0; gl_FragColor = vec4(0.0);", "p"),
    ],
)
def test_a_hosts_macro_may_name_a_local(holds, default, body, given):
    text = f"vec2 p = uv;{body}{TAP.replace(' =', ' +=')}{SPARE_TAP}"
    holds(
        VERTEX, fragment(text, f"#ifndef M\n#define M {default}\n#endif"), [f"#define M {given}\n"]
    )


@pytest.mark.parametrize("in_vertex", ["", "#if __VERSION__ >= 150\n#endif\n"])
def test_a_version_that_only_one_stage_tells_apart(holds, in_vertex):
    text = fragment(f"vec2 p = uv;\n#if __VERSION__ >= 130\np *= 2.0;\n#endif\n{TAP}{SPARE_TAP}")
    holds(in_vertex + VERTEX, text, [Setting("120"), Setting("130")])


@pytest.mark.parametrize(
    ("head", "body", "host"),
    [
        ("precision P float;", "", Setting("100", "#define P mediump\n")),
        (
            "precision highp float;",
            "#ifdef GL_ES\np *= K;\n#endif",
            Setting("100", "#define K 2.0\n"),
        ),
        (
            "precision highp float;",
            "#ifndef GL_ES\np *= K;\n#endif",
            Setting("110", "#define K 2.0\n"),
        ),
    ],
)
def test_a_dialect_that_compiles_only_with_the_hosts_text(holds, head, body, host):
    text = fragment(f"vec2 p = uv;\n{body}\n{TAP}gl_FragColor += texture2D(image, uv * 2.0);")
    holds(VERTEX, f"#ifdef GL_ES\n{head}\n#endif\n{text}", [host])


@pytest.mark.parametrize("host", ["", "precision highp int;\n"])
def test_an_integer_with_no_stated_precision_stays(holds, host):
    text = fragment(f"vec2 p = uv * float(n);{TAP}{SPARE_TAP}", "uniform int n;")
    holds(VERTEX, text, [Setting("100", "precision highp float;\n" + host)])


@pytest.mark.parametrize("comment", ["/*\n#define WIDE\n*/", "// Uncomment: #define WIDE"])
def test_a_switch_anywhere_in_a_comment(holds, comment):
    text = single_file(
        "", f"vec2 p = uv;\n#ifdef WIDE\np *= 2.0;\n#endif\n{TAP}{SPARE_TAP}", comment
    )
    holds(text, text, flips((comment, "#define WIDE")))


def test_a_spare_definition_in_a_comment_makes_a_switch(holds):
    text = fragment(f"vec2 p = uv * Z;{TAP}{SPARE_TAP}", "#define Z 2.0\n//#define Z 3.0")
    holds(VERTEX, text, [Setting(edits=(("#define Z 2.0", ""), ("//#define", "#define")))])


@pytest.mark.parametrize("spare", ["//#define Z k", "/* #define Z k */", "//#define Z k // wide"])
@pytest.mark.parametrize(
    ("head", "local"),
    [("", "float k = texel.x * 3.0 + 1.0;"), ("const float k = 1.5;", "")],
)
def test_what_a_spare_definition_names_stays(holds, spare, head, local):
    body = f"{local} gl_FragColor = texture2D(image, uv + texel * k) * Z;{SPARE_TAP}"
    text = fragment(body, f"#define Z 0.5\n{spare}\n{head}")
    holds(VERTEX, text, [Setting(edits=(("#define Z 0.5", ""), (spare, "#define Z k")))])


def test_a_flag_that_only_one_of_two_files_gets(holds):
    flagged = "\n#ifdef ON\n{} *= 2.0;\n#endif\n"
    vertex = VERTEX.replace("}", flagged.format("uv") + "}")
    text = fragment(f"vec2 p = uv;{flagged.format('p')}{TAP}{SPARE_TAP}")
    holds(vertex, text, [Setting(fragment_prepends="#define ON\n")])


def test_a_file_must_compile_as_it_is_saved():
    with pytest.raises(codemotion.ShaderError, match="expected an expression"):
        codemotion.parse("#define ON 1\n" + fragment("\n#if ON\ngl_FragColor *= ;\n#endif\n"))


def test_a_store_stays_if_an_unread_jump_could_take_it_out_of_its_block(holds):
    loop = f"""float k = 0.0;
    for (int i = 0; i < 2; i++) {{
        k = uv.x * uv.x;
        if (uv.y > 0.3) {{ {branch(1, "break;")} }}
        k = 0.25;
    }}"""
    holds(VERTEX, fragment(f"vec2 p = uv + texel;{loop}{TAP} gl_FragColor *= k;"), BITS[:2])


def test_the_counter_of_an_unread_loop_makes_no_step_of_its_body(holds):
    loop = "for (int i = 0; i < 2; ++i) { gl_FragColor += texture2D(image, p); }"
    holds(VERTEX, fragment(f"vec2 p = uv + texel;{TAP}{branch(1, loop)}"), BITS[:2])


@pytest.mark.parametrize("named", ["k", "half_of(k)", "gain"])
def test_a_hosts_macro_may_name_a_global_that_only_moved_code_used(holds, named):
    before = """uniform float k; const float gain = 0.75; float half_of(float x) { return x * 0.5; }
#ifndef SCALE
#define SCALE 2.0
#endif
"""
    body = "gl_FragColor = texture2D(image, uv * half_of(k) + texel * gain) * SCALE;"
    holds(VERTEX, fragment(body, before), ["", f"#define SCALE {named}\n"])
