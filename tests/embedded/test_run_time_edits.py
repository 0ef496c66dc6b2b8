"""What the program does to a shader's text before it compiles it must still work afterwards."""

import json

import pytest

from tests.support.host_code import FLAT_FRAGMENT, VERTEX, report
from tests.support.small_project import contents, make

FRAGMENT = FLAT_FRAGMENT.replace("+ texel * 1.5", "+ texel * 2.5")
V, F = json.dumps(VERTEX), json.dumps(FRAGMENT)
HEADS = {
    "js": f"const v = {V};\nconst f = {F};\n",
    "py": f"v = {V}\nf = {F}\n",
    "cpp": f"const char *v = {V};\nconst char *f = {F};\n",
}
HEADS["m"] = HEADS["cpp"]


def rewritten(name, code):
    make({name: code})
    messages = [each["message"] for each in report(name, "--in-place")["problems"]]
    return contents()[name], messages


@pytest.mark.parametrize(
    ("suffix", "use"),
    [
        ("js", 'link(v, f.split("2.5").join(k));'),
        ("py", 'link(v, k.join(f.split("2.5")))'),
        ("py", 'link(v, re.sub(r"2\\.\\d", k, f))'),
        ("cpp", 'void g() { std::string s = f; replace_all(s, "2.5", k); link(v, s); }'),
        ("m", 'void g() { [f stringByReplacingOccurrencesOfString:@"2.5" withString:k]; }'),
        ("js", 'function go(a, b) { link(a, b.replace("2.5", k)); } go(v, f);'),
        ("js", 'm = make(v, f); m.fragmentShader = m.fragmentShader.replace("2.5", k);'),
    ],
)
def test_text_that_is_replaced_stays_and_the_rest_moves(suffix, use):
    code, _ = rewritten(f"a.{suffix}", HEADS[suffix] + use)
    vertex, fragment, _ = code.split("\n")
    assert ("1.5" in vertex, "2.5" in vertex, "2.5" in fragment) == (True, False, True)


@pytest.mark.parametrize(
    ("suffix", "use"),
    [
        ("py", "link(v, pattern.sub(k, f))"),
        ("py", 'link(v, re.sub("x", k, f, flags=re.I))'),
        ("cpp", "void g() { link(v, std::regex_replace(f, pattern, k)); }"),
        ("cpp", "void g() { std::string s(f); s.replace(at, 3, k); link(v, s.c_str()); }"),
    ],
)
def test_a_shader_is_skipped_if_any_text_could_be_replaced(suffix, use):
    code, messages = rewritten(f"a.{suffix}", HEADS[suffix] + use)
    assert code == HEADS[suffix] + use
    assert any("replaces text in it that could be any" in each for each in messages)


@pytest.mark.parametrize(
    ("use", "moves"),
    [
        ("link(v, head + f);", True),
        ("function go(a, b) { link(a, head + b); } go(v, f);", True),
        ("link(v, head + f); link(v, other.concat(f));", False),
        ("link(v, (head + f).replace('0.25', k));", False),
    ],
)
def test_text_in_front_is_relied_on_only_if_every_use_has_it(use, moves):
    head = "const head = 'precision highp float; const vec2 texel = vec2(0.25);\\n';\n"
    old = HEADS["js"].replace("uniform vec2 texel;", "") + head + use
    assert (rewritten("a.js", old)[0] != old) == moves


def test_a_shader_that_is_added_to_is_skipped_for_that_reason():
    old = f"{HEADS['py'].replace('}', '')}v += tail\nf += tail\nlink(v, f)"
    assert sum("more text is added" in each for each in rewritten("a.py", old)[1]) == 2


def test_a_shader_does_not_outgrow_a_member_or_a_helpers_array():
    helper = 'void one(char *s) { char b[200]; snprintf(b, 200, "%s", s); }\n'
    for old in (
        f"struct S {{ char v[160], f[900]; }} s = {{ {V}, {F} }};",
        f"{HEADS['cpp']}{helper}void go(char *a, char *b) {{ one(a); }} void g() {{ go(v, f); }}",
    ):
        code, messages = rewritten("a.c", old)
        assert (code, any("may outgrow" in each for each in messages)) == (old, True)


@pytest.mark.parametrize(
    ("declared", "use", "fits"),
    [
        ("v[160]", "", False),
        ("v[SIZE]", "", False),
        ("v[ROOMY]", "", True),
        ("v[]", "", True),
        ("*v", "char b[200]; snprintf(b, sizeof b, v);", False),
        ("*v", "char b[2000]; snprintf(b, sizeof b, v);", True),
        ("*v", 'char b[2000]; sprintf(b, "%s%s", head, v);', False),
        ("*v", "char *b = malloc(200); strcpy(b, v);", False),
        ("*v", "char *b = malloc(strlen(v) + 1); strcpy(b, v);", True),
    ],
)
def test_a_shader_does_not_outgrow_its_array(declared, use, fits):
    old = f"#define ROOMY 900\n{HEADS['cpp'].replace('*v', declared)}void g(void) {{ {use} }}\n"
    code, messages = rewritten("a.c", old)
    assert (code != old, any("may outgrow" in each for each in messages)) == (fits, not fits)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("tail", ["", " // blurs"])
def test_a_define_may_go_on_inside_its_string(newline, tail):
    continued = F.replace("\\n", f"\\n\\{newline}")
    code, _ = rewritten("a.h", f"#define VS {V}{newline}#define FS {continued}{tail}{newline}")
    assert "place - texel" in code.partition("#define FS")[0]
