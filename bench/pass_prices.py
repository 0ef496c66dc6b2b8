"""Measures the default prices of `motion/texels/prices.py`, in scalar operations, on this driver.

    python -m bench.pass_prices

Each is the CPU time that 16 more taps of one kind add to a pass that scales 4.5x.
"""

from bench.frame_times import frame_times, open_driver
from bench.printing import table
from codemotion.passes import PassGraph, RenderPass, Sampling

_TAPS, _LANES = 16, 3
_EIGHT_OPERATIONS = "min(max(min(max({} * g, uv.x) + g, uv.y) * uv.x, g) * uv.y + g, uv.x)"


def _graph(taps: int, each: str = "{}", stored: str = "rgba8", how: str = "nearest") -> PassGraph:
    def shader(colour: str) -> str:
        head = "uniform sampler2D image;\nuniform float g;\nvarying vec2 uv;\n"
        return f"{head}void main() {{ gl_FragColor = vec4({colour}, 1.0); }}\n"

    reads = (f"texture2D(image, uv + {n / 1000}).rgb" for n in range(1 + taps))
    first = RenderPass(shader("texture2D(image, uv).rgb"), format=stored)
    read = Sampling(filter=how, wrap="clamp_to_border")
    second = RenderPass(shader(" + ".join(map(each.format, reads))), samplers={"image": read})
    return PassGraph([first, second], values={"g": 0.9})


def main() -> None:
    graphs = [_graph(0), _graph(_TAPS)]
    graphs += (_graph(_TAPS, each) for each in (_EIGHT_OPERATIONS, "pow({}, vec3(2.2))", "sin({})"))
    graphs += [_graph(_TAPS, stored="float"), _graph(_TAPS, stored="srgb")]
    with open_driver() as driver:
        copy, plain, eight, power, sine, *others = frame_times(
            driver, [*graphs, _graph(_TAPS, how="linear")]
        )
    lanes, lookup = (1 + _TAPS) * _LANES, (plain - copy) / _TAPS
    unit = (eight - plain) / (8 * lanes)
    transcendental = (power - plain) / (2 * lanes) / unit
    factors = zip(("float_factor", "srgb_factor", "linear_factor"), others, strict=True)
    rows = {
        "lookup": lookup / unit,
        "transcendental": transcendental,
        "sine": (sine - plain) / lanes / unit - transcendental,
        **{name: (time - copy) / _TAPS / lookup for name, time in factors},
        "write": copy / lookup - 1,
    }
    print(table(("Price", "Measured"), [(name, f"{value:.1f}") for name, value in rows.items()]))


if __name__ == "__main__":
    main()
