"""Partners come from what the code shows, and from nothing less."""

import json
import sys

import pytest

from tests.support.host_code import FLAT_FRAGMENT, VERTEX, partners, report
from tests.support.small_project import contents, make, optimize, run

V, F = json.dumps(VERTEX), json.dumps(FLAT_FRAGMENT)
GEOMETRY = json.dumps("void main() { gl_Position = vec4(1.0); EmitVertex(); }")


def lines(*code):
    return "\n".join(code) + "\n"


# Line 1 holds a spare vertex shader, line 2 the partner, and line 3 the fragment shader.
JS = f"const a = {V};", f"const b = {V};", f"const c = {F};"
C = f"const char *a = {V};", f"const char *b = {V};", f"const char *c = {F};"
PYTHON = f"a = {V}", f"b = {V}", f"c = {F}"
JAVA = f"class A {{ static String a = {V};", f"static String b = {V};", f"static String c = {F};"
BOUND = {
    "call.js": (*JS, "new Program(gl, b, c);"),
    "object.js": (*JS, "const all = {vertex: b, fragment: c};"),
    "wrapped.js": (*JS, "const x = compile(b), y = compile(c.trim()); link(x, y);"),
    "helper.js": (*JS, "function pass(text) { return link(b, text); }", "pass(c);"),
    "chain.js": (
        *JS,
        "function inner(x, y) { link(x, y); } function outer(x, y, z) { inner(x, y); }",
        f"outer(b, c, a); outer(a, {F}, b);",
    ),
    "holder.js": (*JS, "const s = given || {v: b, f: c}; material({one: s.v, two: s.f});"),
    "spread.js": (*JS, "const base = {f: c}; material({...base, v: b});"),
    "member.ts": (*JS, "const all = {f: c}; class A { v = b; f() { link(this.v, all.f); } }"),
    "scopes.js": (*JS, "function f() { const x = a; } function g() { const x = b; link(x, c); }"),
    "attach.c": (
        *C,
        "void f(void) { int v = glCreateShader(V), s; glShaderSource(v, 1, &b, 0);",
        "s = glCreateShader(F); glShaderSource(s, 1, &c, 0);",
        "glAttachShader(p, v); glAttachShader(p, s); }",
    ),
    "declared.cpp": (*C, "void f() { Program p(b, c); }"),
    "message.m": (*C, "void f(void) { [self initWithFirst:b second:c]; }"),
    "labels.py": (*PYTHON, "ctx.program(fragment_shader=c, vertex_shader=b)"),
    "super.java": (*JAVA, "A() { super(A.b, c); } }"),
    "super.kt": (*(f"val {each}" for each in PYTHON), "class A : Filter(b, c)"),
    "labels.swift": (*(f"let {each}" for each in PYTHON), "let p = Filter(first: b, second: c)"),
    "names.js": (
        f"const flatVS = {V}, flatFS = {F};",
        f"const blurVertex = {V};",
        f"const BLUR_FRAG = {F};",
    ),
    "checked.js": (
        *JS,
        "function make(type, text) { const s = gl.createShader(type); gl.shaderSource(s, text);",
        "check(gl.compileShader(s)); if (!gl.getShaderParameter(s, OK) || s === null)",
        "throw new Error(gl.getShaderInfoLog(s)); console.debug(text.split(e), text.length);",
        "return s; }",
        "const x = make(V, b), y = make(F, c); gl.attachShader(p, x); gl.attachShader(p, y);",
        "gl.linkProgram(p); gl.deleteShader(y);",
    ),
    "once.cpp": ("", *C[1:], "void f() { p.add(b); p.add(c); }"),
    "only.js": ("", *JS[1:]),
}


@pytest.mark.parametrize("name", BOUND)
def test_the_code_shows_the_partner(name):
    make({name: lines(*BOUND[name])})
    assert partners()[f"{name}:3"] == [f"{name}:2"]


@pytest.mark.parametrize(
    "code",
    [
        JS,
        (f"const spareVS = {V};", f"const blurVS = {V};", f"const blurFS = {F};"),
        ("", *JS[1:], "link(b, c); link(quadVertexShader, c);"),
        ("", *JS[1:], "link(b, c); link(other(), c);"),
        ("", *JS[1:], "const all = [[b, c], [quad, c]];"),
        ("", *JS[1:], "link(b, c); link(b, theirs);"),
        ("", *JS[1:], "link(flat ? b : other(), c);"),
        ("", *JS[1:], "material({vertexShader: theirs.text, fragmentShader: c});"),
        (f"const g = {GEOMETRY};", *JS[1:], "link(b, g, c);"),
        (f"const g = {GEOMETRY};", *JS[1:]),
    ],
)
def test_a_doubtful_partner_is_none(code):
    make({"a.js": lines(*code)})
    assert partners("a.js", "--in-place") == {"a.js:3": [None]}
    assert contents()["a.js"] == lines(*code)


HELD = f"const s = {{v: {V},", f"fragmentShader: {F}}};"
QT = "void f() { p.add(b); p.add(c); q.add(a); q.add(c); }"
FIELDS = (
    f"class A {{ vertex = {V};",
    f"fragment = {F}; f() {{ link(this.vertex, this.fragment) }} }}",
)
OTHER_USES = {
    "getter.js": (*JS, "link(b, c); function blur() { return c; } link(a, blur());"),
    "loop.js": (*JS, "link(b, c); for (const f of [c, other]) link(a, f);"),
    "each.js": (*JS, "link(b, c); [c, other].forEach(f => link(a, f));"),
    "setter.js": (*JS, "link(b, c); m.vertexShader = theirs; m.fragmentShader = c;"),
    "library.js": (*JS, "link(b, c); effects.add(new Effect(c));"),
    "default.js": (*JS, "new Filter(b, c); export const f = new Filter(undefined, c);"),
    "absent.js": (*JS, "make({v: b, f: c}); export const f = make({f: c});"),
    "caller.js": (*JS, "export function effect(given) { return link(given || b, c); }"),
    "pattern.js": (*JS, "export function effect({vertex = b}) { link(vertex, c); }"),
    "destructured.js": (JS[0], *HELD, "const {fragmentShader: own} = s; link(a, own);"),
    "assigned.js": (JS[0], *HELD, "make(Object.assign({}, s, {v: a}));"),
    "exchanged.js": (JS[0], *HELD, "const m = make(s).clone(); m.vertexShader = a;"),
    "subclass.js": (f"class B extends A {{ vertex = {V}; }}", *FIELDS),
    "alias.py": (*PYTHON, "link(b, c)", "from alias import c as blur", "link(a, blur)"),
    "callee.js": (*JS, "function both(v, f) { return [go(v, f), go(a, f)]; } both(b, c);"),
    "kept.js": (*JS, "const m = make(b, c); make(a, m.fragmentShader);"),
    "table.js": (*JS, "const all = [[b, c]]; for (const [v, f] of all) link(a, f); link(b, c);"),
    "rows.js": (*JS, "function go(x, y) {} [{v: b, f: c}].forEach(p => go(a, p.f));"),
    "relinked.js": (*JS, "const m = new Material(b, c); m.setFirstStage(a);"),
    "compared.js": (JS[0], *HELD, "const m = make(s); if (m.first !== a) m.first = a;"),
    "helper.cpp": (
        "",
        *C[1:],
        "void add(int p, char *s) { glAttachShader(p, make(s)); }",
        "void f() { add(p, b); add(p, c); add(q, theirs); add(q, c); }",
    ),
    "twice.cpp": ("", *C[1:], QT),
}


@pytest.mark.parametrize("name", OTHER_USES)
def test_a_use_that_cannot_be_followed_may_have_any_partner(name):
    make({name: lines(*OTHER_USES[name])})
    assert partners(name, "--in-place") == {f"{name}:3": [None]}
    assert contents()[name] == lines(*OTHER_USES[name])


def test_a_subclass_may_give_another_vertex_shader():
    make(
        {"A.kt": lines("open class A {", f"open val v = {V}", f"val f = {F}", "val p = go(v, f) }")}
    )
    make({"B.kt": lines("class B : A() {", f"override val v = {V}", "}")})
    assert partners() == {"A.kt:3": ["A.kt:2", "B.kt:2"]}


def test_values_do_not_multiply_along_a_chain_of_busy_functions(monkeypatch):
    from codemotion.embedded.resolving import ShaderValue

    passed, real = [], ShaderValue.passed_by
    monkeypatch.setattr(ShaderValue, "passed_by", lambda *a: passed.append(0) or real(*a))
    chain = (f"function f{n}(x) {{ {f'f{n + 1}(x); ' * 30} }}" for n in range(4))
    make({"a.js": lines("", *JS[1:], "link(b, c);", *chain, "function f4(x) { use(x); }")})
    assert partners() == {"a.js:3": ["a.js:2"]}
    assert len(passed) < 30**4 / 4


def test_another_files_own_vertex_shader_may_take_an_exported_fragment_shader():
    make({"s.js": lines("", f"export const b = {V};", f"export const c = {F};", "link(b, c);")})
    make({"a.js": f"import 'gl'; const a = {V}; link(a, (await import(name)).c);"})
    assert partners() == {"s.js:3": [None]}


def test_a_program_variable_may_be_used_again():
    link = "p = glCreateProgram(); glAttachShader(p, make({})); glAttachShader(p, make(c));"
    body = " glLinkProgram(p); ".join(map(link.format, "ab"))
    make({"a.c": lines(*C, f"void f(void) {{ {body} }}")})
    assert partners() == {"a.c:3": ["a.c:1", "a.c:2"]}


@pytest.mark.parametrize("name", ["A.vue", "A.svelte"])
def test_a_component_is_read_like_a_page(name):
    make({"s.js": lines("", f"export const b = {V};", f"export const c = {F};", "link(b, c);")})
    make({name: f"<script>import {{c}} from './s.js'; link({V}, c);</script>"})
    assert sorted(partners()["s.js:3"]) == [f"{name}:1", "s.js:2"]


def test_a_private_vertex_shader_follows_the_choice_of_fragment_shader():
    make({"a.js": lines(f"export const d = {F};", *JS[1:], "link(b, clamps ? c : d);")})
    shown = optimize("a.js", "--embedded", "--assume=new-vertex-program").stdout
    assert shown.count("`b`, only when this fragment shader is the one chosen") == 2


def test_every_partner_is_rewritten():
    make({"a.js": lines(*JS, "link(flat ? a : b, c);")})
    assert partners("a.js", "--in-place") == {"a.js:3": ["a.js:1", "a.js:2"]}
    assert contents()["a.js"].count("place - texel") == 2


def test_imports_are_followed_through_other_modules():
    make(
        {
            "shared/quad.vert": VERTEX,
            "shared/index.ts": "import quad from './quad.vert?raw'; export { quad as screen };",
            "blur/taps.vert": VERTEX,
            "blur/taps.js": f"export default {F};",
            "blur/use.ts": "import {screen} from '../shared';"
            "import t from './taps'; go(screen, t);",
        }
    )
    assert partners() == {"blur/taps.js:1": ["shared/quad.vert"]}


def test_paths_in_a_call_are_followed():
    make({"s/quad.vs": VERTEX, "s/taps.vs": VERTEX, "s/taps.fs": FLAT_FRAGMENT})
    make({"a.cpp": 'void f() { Shader s("s/quad.vs", "s/taps.fs"); }'})
    assert partners() == {"s/taps.fs": ["s/quad.vs"]}


def test_a_pair_can_be_stated():
    make(
        {"v.js": f"export const a = {V};", "f/one.js": lines(f"a = {F}", f"b = {F}"), "f/no.js": ""}
    )
    pair = '[[pair]]\nvertex = "v.js"\nfragment = "f/*.js"'
    make({"codemotion.toml": f"version = 1\nembedded = true\n{pair}"})
    pairs = json.loads(optimize(".", "--format=json").stdout)["pairs"]
    assert [(each["vertex"], each["fragment"]) for each in pairs] == [
        ("v.js:1", "f/one.js:1"),
        ("v.js:1", "f/one.js:2"),
    ]


def test_a_vertex_shader_with_an_unread_partner_stays():
    code = lines(*JS[1:], "link(b, c);", f"link(b, header + {F});")
    make({"a.js": code})
    result = optimize("a.js", "--embedded", "--in-place")
    assert "a.js:1: note: left as it is, because its partner at a.js:4" in result.stderr
    assert "a.js:2: change a.js:3:6: link(b, c);" in result.stdout
    assert contents() == {"a.js": code}


@pytest.mark.parametrize(("export", "files"), [("", 1), ("export { b };", 2)])
def test_an_exported_vertex_shader_is_copied_and_not_taken_over(export, files):
    make({"a.js": lines("import {link} from 'gl';", *JS[1:], "link(b, c);", export)})
    (pair,) = report("a.js", "--in-place", "--assume=new-vertex-program")["pairs"]
    assert len(contents()) == files
    assert (V in contents()["a.js"]) == bool(export)
    if export:
        assert "At a.js:4:6, give a.codemotion.vert as the vertex shader in place of `b`" in str(
            pair
        )
    optimize("a.js", "--embedded", "--assume=new-vertex-program", "--check")


def test_dependencies_and_bundles_are_neither_parsed_nor_edited(monkeypatch):
    from codemotion.embedded import code_tree

    own = f"link({V}, {F});"
    others = {
        "node_modules/gl/index.js": own,
        "node_modules/gl/a.vert": VERTEX,
        "node_modules/gl/a.frag": FLAT_FRAGMENT,
        "lib/gl.min.js": own,
        "dist/app.js": "var f=function(){return this.a};" * 40 + own,
        "dist/mapped.js": f"{own}\n//# sourceMappingURL=mapped.js.map\n",
        "src/other.js": "export const unrelated = 1;",
    }
    make({"src/app.js": own, **others})
    parsed, real = [], code_tree.CodeFile
    monkeypatch.setattr(code_tree, "CodeFile", lambda s, g: parsed.append(s.name) or real(s, g))
    report(".", "--in-place")
    assert parsed == ["src/app.js"]
    after = contents()
    assert after.pop("src/app.js") != own
    assert after == others


def test_processes_give_the_same_files():
    make(
        {"a.js": lines(*[f"link({V}, `{FLAT_FRAGMENT.replace('right)', 'right * ${k})')}`);"] * 2)}
    )
    optimize("a.js", "--embedded", "-o", "one")
    optimize("a.js", "--embedded", "-o", "two", "-j2")
    assert contents("one") == contents("two") != {"a.js": contents()["a.js"]}


def test_without_the_flag_code_is_not_read():
    make({"a.js": f"link({V}, {F});"})
    assert "--embedded" in optimize(".", status=2).stderr
    assert "--embedded" in optimize("a.js", status=2).stderr


def test_without_the_extra_the_message_names_it(monkeypatch):
    from codemotion.embedded import grammars

    grammars._parser.cache_clear()
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    make({"a.js": f"link({V}, {F});"})
    assert "codemotion[embedded]" in optimize(".", "--embedded", status=2).stderr


def test_verify_takes_two_files_of_code():
    make({"old/a.js": f"link({V},\n{F});"})
    optimize("old", "--embedded", "-o", "new")
    run("verify", "--embedded", "old/a.js", "new/a.js")
    make({"new/a.js": contents("new")["a.js"].replace("- texel", "- 2.0 * texel")})
    run("verify", "--embedded", "old/a.js", "new/a.js", status=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deep.js", f"link({'(' * 30000}{F}{')' * 30000})"),
        ("sum.py", "vertex_shader = " + "a + " * 20000 + "a"),
        ("cut.swift", 'let s = "void main() { gl_FragColor = vec4(\\( '),
        ("cut.kt", 'val s = """void main() { gl_FragColor = vec4(${ '),
    ],
    ids=lambda value: value[:9],
)
def test_odd_code_holds_no_shader(name, text):
    make({name: text})
    assert "no shader programs found" in optimize(name, "--embedded", status=2).stderr
