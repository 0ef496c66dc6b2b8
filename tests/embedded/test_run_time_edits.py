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
    ],
)
def test_a_shader_is_skipped_if_any_text_could_be_replaced(suffix, use):
    code, messages = rewritten(f"a.{suffix}", HEADS[suffix] + use)
    assert code == HEADS[suffix] + use
    assert any("replaces text in it that could be any" in each for each in messages)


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
