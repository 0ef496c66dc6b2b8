"""Real NV programs: all are read, all optimize and verify, and Cg's ARB twins agree with them."""

import re
from dataclasses import replace

import numpy as np

import codemotion
from bench.corpus.listing import listed
from bench.corpus.real_assembly import real_pairs, real_programs
from bench.harness.contract import was_unverified
from codemotion.languages.assembly.program import NumberFormat
from tests.support.nv_runs import run


def test_every_program_is_read():
    problems = []
    programs = [codemotion.parse(text, name=name) for name, text in real_programs("nv", problems)]
    assert not problems
    assert [program.language for program in programs] == ["nv"] * 90


def test_every_pair_optimizes_and_verifies():
    promises = ["mirrored-parameters", "new-vertex-program"]
    results = {
        pair.name: codemotion.optimize(pair.vertex, pair.fragment, assume=promises)
        for pair in real_pairs(dialect="nv")
    }
    # This one kills every fragment, so there is no picture to compare.
    unverified = [name.split("/")[-1] for name in results if was_unverified(results[name])]
    assert unverified == ["fptest1.c#0"]
    assert sum(result.changed for result in results.values()) >= 40


def widened(program):
    """ARB has no narrow arithmetic, so a twin is the same program in 32 bits."""

    def wide(instruction):
        result = instruction.destination
        result = result and replace(result, register=result.register._replace(half=False))
        return replace(instruction, precision=NumberFormat.FULL, destination=result)

    return replace(program, instructions=tuple(map(wide, program.instructions)))


def colors(program, declared, seed):
    """Inputs go by their meaning, and parameters by their number."""
    random = np.random.default_rng(seed)
    values = random.random((16, 4)) * (1, 4, 12)[seed % 3]  # some parameters count taps
    values[seed % 4] *= seed < 8  # and zero turns a direction off
    points = random.random((16, 200, 4))
    inputs = {
        operand.register.name: points[operand.register.semantic.number]
        for instruction in program.instructions
        for operand in instruction.operands
        if operand.register.semantic
    }
    parameters = {name: values[number] for name, number in declared.items()}
    parameters |= {f"{bank}[{n}]": values[n] for n in range(16) for bank in ("p", "program.local")}
    return next(iter(run(program, inputs, parameters).values()))


def test_twins_in_arb_give_the_same_colors():
    agree = {}
    for row in listed("arb"):
        path = row["folder"] / row["path"]
        twin = path.with_name(path.name.replace("_frag_arb", "_frag"))
        if twin != path and twin.exists():
            nv, arb = twin.read_text(), path.read_text()
            names = re.findall(r"^DECLARE (\w+)", nv, re.MULTILINE)
            slots = dict(re.findall(r"^#var \w+ (\w+) : \w* : c\[(\d+)\]", arb, re.MULTILINE))
            slots |= dict(re.findall(r"^#var \w+ (\w+) : C(\d+) ", nv, re.MULTILINE))
            declared = {name: int(slots.get(name, n)) for n, name in enumerate(names)}
            ours, theirs = (
                np.array([colors(program, declared, seed) for seed in range(12)])
                for program in (widened(codemotion.parse(nv)), codemotion.parse(arb))
            )
            defined = ~np.isnan(theirs)  # Cg reads unwritten registers, which only NV sets to zero
            assert defined.mean() > 0.3
            agree[row["path"]] = np.isclose(ours, theirs, 1e-3, 1e-3)[defined].mean()
    assert len(agree) == 18
    differing = sorted(re.findall(r"(\w+)_frag", name)[0] for name in agree if agree[name] < 0.99)
    assert differing == ["blur3", "blur7"]
