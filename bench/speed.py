"""Measures the optimizer's own speed and memory, as ratios taken side by side in one run.

python -m bench.speed
"""

import argparse
import compileall
import gc
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import median

import codemotion
from bench import gallery
from bench.generators.gaussians import VERTEX, gaussian
from bench.printing import report, table
from bench.workers import processor_time
from codemotion.languages.arb.grammar import lark_parser

SCALED_TAPS = (10, 100)  # each is set beside a filter with ten times as many
GLSL_VERTEX = """attribute vec4 pos;
attribute vec2 tc;
varying vec2 uv;
void main() {{
gl_Position = pos;
uv = tc;
{}}}
"""
GLSL_FRAGMENT = """uniform sampler2D s;
uniform vec2 d;
uniform float k;
varying vec2 uv;
void main() {{
{}}}
"""


def seconds(job):
    gc.collect()
    start = processor_time()
    job()
    return processor_time() - start


def time_ratio(job, baseline, rounds):
    """The median over interleaved rounds, after one that warms up."""
    ratios = [seconds(job) / seconds(baseline) for _ in range(rounds + 1)]
    return median(ratios[1:])


def peak_memory(job):
    gc.collect()
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def cold_run(rounds):
    compileall.compile_dir(Path(codemotion.__file__).parent, quiet=1)  # as installing does
    command = python("-m", "codemotion", "optimize", gallery.SHADERS / "gaussian7.vfp", "--diff")
    ratio = time_ratio(command, python("-c", "import lark, numpy"), rounds)
    yield "A cold run, over importing Lark and NumPy", ratio, 3


def scaling(rounds):
    for taps in SCALED_TAPS:
        small, large = (
            partial(codemotion.optimize, VERTEX, gaussian(count)) for count in (taps, 10 * taps)
        )
        case = f"{10 * taps:,} taps over {taps}"
        yield f"{case}, time", time_ratio(large, small, rounds), 12
        yield f"{case}, peak memory", peak_memory(large) / peak_memory(small), 12


def over_parsing(rounds):
    def parse(programs):
        for program in filter(None, programs):
            lark_parser().parse(program.text, "program")

    ratios = [
        time_ratio(
            partial(codemotion.optimize, *texts), partial(parse, gallery.programs(*texts)), rounds
        )
        for texts in map(gallery.texts, gallery.NAMES)
    ]
    spread = f"{min(ratios):.0f} to {max(ratios):.0f}"
    yield f"Optimizing and verifying over parsing, gallery median ({spread})", median(ratios), 30


def glsl_job(vertex_body, fragment_body):
    texts = GLSL_VERTEX.format(vertex_body), GLSL_FRAGMENT.format(fragment_body)

    def job():
        if not codemotion.optimize(*texts).gain_from_motion:
            raise SystemExit("nothing moved, so the time says nothing")

    return job


def affine_chain(rounds):
    def job(length):
        steps = "p = p * k + d;\n" * length
        return glsl_job("", f"vec2 p = uv;\n{steps}gl_FragColor = texture2D(s, p);\n")

    for length in (50, 125, 250):
        ratio = time_ratio(job(500), job(length), rounds)
        yield f"A chain of 500 affine steps over one of {length}", ratio, 600 / length


def switches(rounds):
    def job(form):
        vertex = "".join(form.format(f"P{n}", f"uv *= 1.{n};") for n in range(5))
        factors = "".join(form.format(f"O{n}", f"c *= 1.{n};") for n in range(6))
        taps = "vec4 c = texture2D(s, uv + d) + texture2D(s, uv - d);\n"
        return glsl_job(vertex, f"{taps}{factors}gl_FragColor = c;\n")

    ratio = time_ratio(job("#ifdef {}\n{}\n#endif\n"), job("{1}\n"), rounds)
    yield "11 switches over the same pair with every branch taken", ratio, 25


MEASURES = {
    "cold": cold_run,
    "scaling": scaling,
    "parsing": over_parsing,
    "chain": affine_chain,
    "switches": switches,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=MEASURES, nargs="+", default=MEASURES)
    arguments = parser.parse_args()
    rows = [row for name in arguments.only for row in MEASURES[name](arguments.rounds)]
    report(
        [table(("Case", "Ratio"), [(case, f"{ratio:.1f}") for case, ratio, _ in rows])],
        [
            f"{case}: {ratio:.1f}; wanted at most {bar:g}"
            for case, ratio, bar in rows
            if ratio > bar
        ],
    )


if __name__ == "__main__":
    main()
