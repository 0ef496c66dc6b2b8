"""Fits a software driver's costs by measurement, and prints them as a profile's [costs] table.

    GALLIUM_DRIVER=softpipe python -m bench.fit_costs --programs 100 --rounds 60
    GALLIUM_DRIVER=llvmpipe python -m bench.fit_costs --size 192

Generated programs vary the resources independently. Their draw times are fitted, by non-negative
least squares of the relative error, to a constant plus a price for each resource.
"""

import argparse
import os
from itertools import count
from random import Random

import numpy as np
from scipy.optimize import nnls

import codemotion
from codemotion.gl import Driver, Pair, time_pairs
from codemotion.languages import language_of
from codemotion.source import Stage
from codemotion.targets import Usage, load_target
from codemotion.verify.conditions import Parameter

RESOURCES = (
    "alu",
    "alu_lanes",
    "multiply_adds",
    "lookups",
    "attributes",
    "input_lanes",
    "parameter_lanes",
    "swizzled_coordinates",
)
_INTERPOLATORS = 8
_CHAINS = 4
_PARAMETERS = 24
_RESAMPLES = 200
_WORST_ERROR = 0.05


def generated_pair(random: Random) -> Pair:
    """Lookups through direct, packed and computed coordinates, then arithmetic on their sum."""
    sets = random.randint(1, _INTERPOLATORS)
    vertex = ["!!ARBvp1.0", "OPTION ARB_position_invariant;"]
    code, slots = [], count()
    weights_loaded, offsets_loaded = random.choice((0, 0, 0.3)), random.choice((0, 0.5, 1))

    def literal(scale: float, centre: float = 0) -> str:
        lanes = (f"{centre + random.uniform(-scale, scale):.5f}" for _ in range(4))
        return f"{{{', '.join(lanes)}}}"

    def either(spelled: str, share: float) -> str:
        return f"program.local[{next(slots)}]" if random.random() < share else spelled

    def tap(coordinate: str) -> None:
        code.append(f"TEX texel, {coordinate}, texture[0], 2D;")
        code.append(f"MAD sum, texel, {either(literal(0.05, 0.1), weights_loaded)}, sum;")

    sampled, packed = random.choice((0, 0.5, 1, 1)), random.choice((0, 0.5, 1))
    code.append("TEX sum, fragment.texcoord[0], texture[0], 2D;")
    for n in range(sets):
        vertex.append(f"ADD result.texcoord[{n}], vertex.texcoord[0].xyxy, {literal(0.02)};")
        source = f"fragment.texcoord[{n}]"
        if n and random.random() < sampled:
            tap(source)
            if random.random() < packed:
                tap(f"{source}.{random.choice(('zwzw', 'zyzy'))}")
        elif n:
            swizzle = random.choice(("xxxx", "xyxy", "xyzx", "xyzw"))
            code.append(f"MAD sum, sum, {source}.{swizzle}, {literal(0.5)};")
    starts = random.choice((1, sets))  # softpipe joins the sums that start from one input
    for n in range(random.choice((0, 0, 2, 5, 8))):
        start = f"fragment.texcoord[{n % starts}]"
        code.append(f"ADD uv, {start}, {either(literal(0.02), offsets_loaded)};")
        tap("uv")
    # A single chain would measure the CPU's latency. Each keeps to the same lanes, or the driver
    # would add copies to put them together.
    lanes = "xyzw"[: random.randint(1, 4)]
    chains = [f"chain{n}" for n in range(random.choice((0, 0, _CHAINS, _CHAINS, _CHAINS)))]
    code += [f"MUL {chain}.{lanes}, sum, {literal(0.5)};" for chain in chains]
    for chain in chains * random.randint(1, 8):
        opcode, addend = random.choice((("ADD", ""), ("MAD", ", sum")))
        code.append(f"{opcode} {chain}.{lanes}, sum, {chain}{addend};")
    code += [f"MAD sum, sum, 0.5, {chain}.{lanes.ljust(4, 'x')};" for chain in chains]
    names = ", ".join(["uv", "texel", "sum", *chains])
    fragment = ["!!ARBfp1.0", f"TEMP {names};", *code, "MOV result.color, sum;"]
    return Pair(*(codemotion.parse("\n".join([*lines, "END"])) for lines in (vertex, fragment)))


def small_parameters(random: Random) -> dict[Parameter, tuple[float, ...]]:
    """As small as the literal offsets, or the fit would take cache misses for parameters' cost."""
    names = (Parameter(Stage.FRAGMENT, f"program.local[{n}]") for n in range(_PARAMETERS))
    return {name: tuple(random.uniform(-0.02, 0.02) for _ in range(4)) for name in names}


def fit(usages: list[Usage], times: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """The time that one unit of each resource takes, and each program's relative error."""
    amounts = np.array([[*(usage[name] for name in RESOURCES), 1] for usage in usages])
    relative = amounts / times[:, None]
    prices, _ = nnls(relative, np.ones(len(times)))
    return dict(zip(RESOURCES, prices[:-1], strict=True)), relative @ prices - 1


def in_instructions(prices: dict[str, float]) -> list[float]:
    return [price / (prices["alu"] + 4 * prices["alu_lanes"]) for price in prices.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the local driver's costs.")
    # With 100 programs in play, llvmpipe's times no longer fit any prices.
    parser.add_argument("--programs", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--size", type=int, default=48, help="of the picture, in pixels each way")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    # llvmpipe then draws on the calling thread, which steadies its times.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    random = Random(arguments.seed)
    pairs = [generated_pair(random) for _ in range(arguments.programs)]
    with Driver() as driver:
        target = load_target("softpipe" if "softpipe" in driver.name else "llvmpipe")
        usages = [language_of(p.fragment).usage(p.vertex, p.fragment, target) for p in pairs]
        method = {"size": arguments.size, "rounds": arguments.rounds}
        timings = time_pairs(driver, pairs, parameters=small_parameters(random), **method)
    times = np.array([timing.ratio for timing in timings])
    prices, errors = fit(usages, times)
    samples = np.random.default_rng(0).integers(len(pairs), size=(_RESAMPLES, len(pairs)))
    refits = [in_instructions(fit([usages[n] for n in s], times[s])[0]) for s in samples]
    intervals = np.percentile(refits, (2.5, 97.5), axis=0).T
    error = np.median(np.abs(errors))
    print(f"[costs]\n# {driver.name}; median error {error:.1%}")
    if error > _WORST_ERROR:
        print("# A poor fit. Run again with fewer programs or more rounds.")
    for name, price, (low, high) in zip(RESOURCES, in_instructions(prices), intervals, strict=True):
        print(f"{name} = {price:.2f}  # 95% interval {low:.2f} to {high:.2f}")


if __name__ == "__main__":
    main()
