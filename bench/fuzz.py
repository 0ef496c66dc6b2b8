"""Coverage-guided fuzzing of the readers and the optimizer. Only ShaderError may escape.

python -m bench.fuzz --language arb --seconds 1800

An input is a vertex text, a form feed and a fragment text, or one text that holds the programs.
Its last byte picks the options. The run carries on after a finding, keeps the shortest input for
each distinct one, and exits with 1 if there are any. `--replay FILE` runs one input again.
"""

import argparse
import multiprocessing
import re
import signal
import sys
import traceback
from pathlib import Path
from random import Random

import atheris

ROOT = Path(__file__).parent.parent
SEPARATOR = b"\f"
BINARY_SEPARATOR = b"<\f\f>"  # bytecode has form feeds of its own
RANDOM_SEEDS = 40
MIRRORING = ["new-vertex-program", "mirrored-parameters"]
OPTIONS = (
    {},
    {"target": "r300"},
    {"target": "llvmpipe", "assume": ["host-precomputes"]},
    {"target": "i915", "assume": ["exclusive-pair", "smooth-colors", "tolerant-steps"]},
    {"assume": MIRRORING},
    {"assume": [*MIRRORING, "host-precomputes", "finite-values"]},
    {"assume": ["linear-filtering", "texel-aligned"], "texture_size": (256, 256)},
    {"target": "gles2"},
)
EDGE_NUMBERS = (b"0", b"1", b"-1", b"0.5", b"1e38", b"1e-38", b"1e39", b"65536", b"4294967296")
NUMBER = re.compile(rb"(?<![\w.])\d+\.?\d*")
WORD = re.compile(rb"[A-Za-z_]\w*")
TOKENS = {
    "arb": """!!ARBvp1.0 !!ARBfp1.0 END OPTION TEMP PARAM ATTRIB OUTPUT ALIAS ADDRESS _SAT ABS ADD
        ARL CMP COS DP3 DP4 DPH DST EX2 EXP FLR FRC KIL LG2 LIT LOG LRP MAD MAX MIN MOV MUL POW RCP
        RSQ SCS SGE SIN SLT SUB SWZ TEX TXB TXP XPD 1D 2D 3D CUBE RECT SHADOW2D .xyzw .wzyx .rgba
        ARB_fog_exp ARB_draw_buffers ARB_fragment_program_shadow fragment.position fragment.color
        fragment.fogcoord result.depth result.color.back program.env[0..3] state.fog.params
        state.matrix.mvp.inverse.row[1] state.light[0].half state.texenv[0].color [A0.x+1]""",
    "nv": """!!VP1.0 !!VP1.1 !!VP2.0 !!FP1.0 END OPTION NV_position_invariant NV_vertex_program3
        NV_fragment_program2 DEFINE DECLARE SHORT LONG ARA ARL ARR BRA BRK CAL RET IF ELSE ENDIF REP
        ENDREP LOOP ENDLOOP PUSHA POPA KIL DDX DIV DP2A NRM RFL RCC SSG X2D PK2H UP4UB TXD TXL MOVC
        MADXC_SAT ADDH _SSAT main: (EQ.x) (TR) NE1 | RC HC CC H0 A0.x A1 c[A0.x+1] f[WPOS] f[COL0]
        f[FOGC] o[COLH] o[DEPR] o[CLP0] o[BFC0] p[63] fragment.facing result.texcoord[A0.x]""",
    "d3d9": """vs_1_1 vs_2_0 vs_2_x vs_3_0 ps_1_4 ps_2_0 ps_2_x ps_3_0 def defi defb dcl dcl_2d
        dcl_cube dcl_texcoord1 dcl_normal dcl_fog dcl_psize _sat _pp _abs _centroid add sub mad mova
        rcp rsq exp expp log logp lit dst lrp frc pow crs sgn nrm sincos cmp dp2add m4x4 m3x2 dsx
        texld texldp texldb texldl texldd texkill if if_lt else endif rep endrep loop endloop break
        break_ge breakp call callnz label ret setp_gt (!p0.x) oFog oPts oDepth oC1 vPos vFace aL b0
        i0 l0 [a0.x] [aL] .wzyx .xy #endif #define // /* ;""",
    "glsl": """#version #define #if #ifdef #else #endif #include #extension ## uniform varying
        attribute const in out inout flat centroid noperspective invariant precision highp mediump
        struct void bool int float vec2 vec3 vec4 ivec2 mat2 mat4 sampler2D if else for while do
        break continue return discard texture2D texture2DProj texture mix clamp step floor fract dot
        pow normalize dFdx gl_FragCoord gl_FragColor gl_Position gl_TexCoord[0] ++ += *= && ?""",
}


class Hang(BaseException):
    """Not an Exception, so that nothing in the product can swallow it."""


def seeds(language):
    files = sorted(path for path in (ROOT / "shaders").rglob("*") if path.is_file())
    if language == "arb":
        from bench.generators.random_arb import random_pair

        yield from (path.read_bytes() for path in files if path.suffix in (".vfp", ".fp"))
        for seed in range(RANDOM_SEEDS):
            yield SEPARATOR.join(text.encode() for text in random_pair(seed, 1 + seed % 5))
    elif language == "nv":
        from bench.generators.random_nv import random_nv_pair

        yield from (path.read_bytes() for path in files if path.parent.name == "nv")
        for seed in range(RANDOM_SEEDS):
            yield SEPARATOR.join(text.encode() for text in random_nv_pair(seed))
    elif language == "d3d9":
        from bench.generators.random_d3d9 import as_bytecode, random_pair

        gallery = [(p.with_suffix(".vsh"), p) for p in files if p.suffix == ".psh"]
        pairs = [[path.read_text() for path in pair] for pair in gallery]
        for pair in (*pairs, *map(random_pair, range(RANDOM_SEEDS))):
            yield SEPARATOR.join(text.encode() for text in pair)
            yield BINARY_SEPARATOR.join(map(as_bytecode, pair))
    else:
        from bench.generators.random_glsl import random_pair

        yield from (path.read_bytes() for path in files if path.suffix == ".glsl")
        for path in (path for path in files if path.suffix == ".frag"):
            yield SEPARATOR.join(each.read_bytes() for each in (path.with_suffix(".vert"), path))
        for seed in range(RANDOM_SEEDS):
            texts = dict.fromkeys(random_pair(seed, 1 + seed % 2)[:2])  # a libretro file is both
            yield SEPARATOR.join(text.encode() for text in texts)


def run(data):
    import codemotion

    is_binary = BINARY_SEPARATOR in data
    vertex, separator, fragment = data[:-1].rpartition(BINARY_SEPARATOR if is_binary else SEPARATOR)
    if not separator:
        vertex = fragment if re.search(rb"!!ARBvp|!!VP|VERTEX", fragment) else None
    try:
        codemotion.optimize(vertex, fragment, **OPTIONS[sum(data[-1:]) % len(OPTIONS)])
    except codemotion.ShaderError as error:
        str(error).encode()  # a message has to be printable too


def mutate(data, max_size, seed):
    """Most byte edits end at the parser, so most edits here keep the statements whole."""
    random = Random(seed)
    text, options = data[:-1], data[-1:]
    kind = random.randrange(6)
    if BINARY_SEPARATOR in text and kind < 3:  # an edit that shifts the tokens ends at the decoder
        at = random.randrange(len(text))
        text = text[:at] + bytes([text[at] ^ 1 << random.randrange(8)]) + text[at + 1 :]
    elif kind == 0:
        lines = text.split(b"\n")
        at = random.randrange(len(lines))
        lines[at : at + random.randrange(2)] = random.choices(lines, k=random.randrange(2))
        text = b"\n".join(lines)
    elif kind == 1:
        text = _replace_one(NUMBER, text, EDGE_NUMBERS, random)
    elif kind == 2:
        text = _replace_one(WORD, text, WORD.findall(text), random)
    elif kind == 3:
        options = bytes([random.randrange(len(OPTIONS))])
    else:
        return atheris.Mutate(data, max_size)
    return (text + options)[-max_size:]


def _replace_one(pattern, text, replacements, random):
    if not (matches := list(pattern.finditer(text))):
        return text
    start, end = random.choice(matches).span()
    return text[:start] + random.choice(replacements) + text[end:]


def keep(findings, data, error):
    """Findings are distinct by their type and by the product's innermost line."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(ROOT / "codemotion")]
    last = (ours or frames)[-1]
    path = findings / f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}.input"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text(
            "".join(traceback.format_exception(error)), errors="backslashreplace"
        )


def fuzz(arguments, folder):
    def on_timeout(*_):
        raise Hang(f"took more than {arguments.timeout} s of processor time")

    def test_one(data):
        signal.setitimer(signal.ITIMER_PROF, arguments.timeout)  # libFuzzer has SIGALRM
        try:
            run(data)
        except (Exception, Hang) as error:
            keep(folder / "findings", data, error)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    signal.signal(signal.SIGPROF, on_timeout)
    # Hooks the parts that are imported on first use too.
    with atheris.instrument_imports(include=["codemotion"], enable_loader_override=False):
        import codemotion  # noqa: F401

        texts = list(seeds(arguments.language))
        if not texts:
            sys.exit(f"shaders/ has no {arguments.language} programs to start from")
        for number, text in enumerate(texts):
            (folder / "corpus" / f"seed-{number}").write_bytes(text + bytes([number % 256]))
        dictionary = folder / "dictionary"
        dictionary.write_text("".join(f'"{t}"\n' for t in TOKENS[arguments.language].split()))
        flags = {
            "dict": dictionary,
            "max_total_time": arguments.seconds,
            "max_len": 4096,
            "timeout": 10 * arguments.timeout,  # for a hang in native code, which ends the run
            "artifact_prefix": f"{folder / 'findings'}/",
            "print_final_stats": 1,
        }
        command = ["fuzz", str(folder / "corpus"), *(f"-{k}={v}" for k, v in flags.items())]
        atheris.Setup(command, test_one, custom_mutator=mutate)
        atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--language", choices=TOKENS, default="arb")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--timeout", type=int, default=20, help="processor seconds for one input")
    parser.add_argument("--folder", type=Path, default=ROOT / "out" / "fuzz")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    if arguments.replay:
        run(arguments.replay.read_bytes())
        return
    folder = arguments.folder / arguments.language
    for name in ("corpus", "findings"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    # libFuzzer ends the process that it runs in.
    worker = multiprocessing.Process(target=fuzz, args=(arguments, folder))
    worker.start()
    worker.join()
    findings = sorted(path for path in (folder / "findings").iterdir() if path.suffix != ".txt")
    print(f"{arguments.language}: {len(findings)} findings", *findings, sep="\n")
    raise SystemExit(bool(findings or worker.exitcode))


if __name__ == "__main__":
    main()
