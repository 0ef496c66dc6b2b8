"""Writes docs/figures.md and the README's figures from the records in bench/results/.

    python -m bench.figures                     # only write the pages
    python -m bench.figures gallery speed       # first measure these sections again
    python -m bench.figures random-nv --log FILE --commit HASH    # first record an earlier run

A record holds the tables that a benchmark printed, with its command, machine, date and commit. In
a page, it replaces what lies between `<!-- figures: SECTION -->` and `<!-- end -->`. A run that
misses a bar is recorded like any other, and the exit status is then 1.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tomllib
from datetime import UTC, date, datetime
from itertools import groupby
from pathlib import Path

from bench.native import PHONES
from bench.printing import table

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "bench" / "results"
PAGES = (ROOT / "docs" / "figures.md", ROOT / "README.md")
VERSION = 1
_CHIP_COLUMNS = ("All", "Helped", "Hurt")
_BLOCK = re.compile(r"<!-- figures: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)


def _tables(output):
    """Tables and the sentences around them. Indented lines are details for whoever ran it."""
    lines = [line for line in output.splitlines() if not line.startswith(" ")]
    if not any(line.startswith("|") for line in lines):
        return ""
    groups = groupby(lines, lambda line: line.startswith("|"))
    parts = ("\n".join(own) if is_table else "\n\n".join(own) for is_table, own in groups)
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(parts)).strip()


def _last_tally(output):
    """bench.random_pairs prints a running tally, so a run that was stopped has one too."""
    tallies = re.findall(r"^to seed (\d+): (.*) \(", output, re.MULTILINE)
    if not tallies:
        return ""
    seed, tally = tallies[-1]
    counts, names = zip(*(each.split(" ", 1) for each in tally.split(", ")), strict=True)
    parts = [table(("Last seed", *names), [(seed, *counts)])]
    if failed := re.findall(r"^FAILED: .* --seed (\d+)", output, re.MULTILINE):
        parts.append(f"Seeds that failed: {', '.join(failed)}.")
    parts += (f"On {name}." for name in re.findall(r"^on (.*)", output, re.MULTILINE))
    return "\n\n".join(parts)


def _costs(output):
    prices = re.findall(r"^(\w+) = (\S+) +# 95% interval (.*)", output, re.MULTILINE)
    rows = [(f"`{name}`", f"{price} ({interval})") for name, price, interval in prices]
    remarks = re.findall(r"^# (.*)", output, re.MULTILINE)
    return "\n\n".join([table(("Resource", "Price"), rows), *remarks]) if rows else ""


def _fuzzing(output):
    runs = re.findall(r"executed_units: (\d+).*?^(\w+): (\d+) findings", output, re.M | re.DOTALL)
    rows = [(language, inputs, findings) for inputs, language, findings in runs]
    return table(("Language", "Inputs", "Findings"), rows) if rows else ""


_RANDOM = "python -m bench.random_pairs --language"
_LIBRETRO = "--match libretro --host retroarch --chip mali400 --chip vc4 --only-own"
_XVFB = "xvfb-run -s '-screen 0 1024x768x24'"
_FIT = "python -m bench.fit_costs"
_FUZZ = "python -m bench.fuzz --language $name --seconds 1800 2>&1"

# By section: its shell command, and what picks the figures out of that command's output.
SECTIONS = {
    "chips": ("python -m bench.chips", _tables),
    "chips-retroarch": (f"python -m bench.chips {_LIBRETRO}", _tables),
    "chips-baked": (f"python -m bench.chips {_LIBRETRO} --bake-parameters", _tables),
    "remaining-work": ("python -m bench.remaining_work", _tables),
    "retroarch": (
        f"{_XVFB} python -m bench.retroarch --target mali400 --target vc4 --native",
        _tables,
    ),
    "presets": (f"{_XVFB} python -m bench.presets --others 100", _tables),
    "frame-times": (f"{_XVFB} python -m bench.frame_times --retroarch", _tables),
    "hand-splits": ("python -m bench.hand_splits", _tables),
    "pass-prices": ("python -m bench.pass_prices", _tables),
    "embedded": ("python -m bench.embedded", _tables),
    "costs-chips": ("python -m bench.fit_chips", _tables),
    "gallery": ("python -m bench.tables --only arb", _tables),
    "gallery-glsl": ("python -m bench.tables --only glsl", _tables),
    "real-arb": ("python -m bench.tables --only real", _tables),
    "real-glsl": ("python -m bench.real_glsl", _tables),
    "real-pairs": ("python -m bench.real_pairs", _tables),
    "radeon": ("python -m bench.radeon_agreement", _tables),
    "costs-softpipe": (f"GALLIUM_DRIVER=softpipe {_FIT} --programs 100 --rounds 60", _costs),
    "costs-llvmpipe": (f"GALLIUM_DRIVER=llvmpipe {_FIT} --size 192", _costs),
    "speed": ("python -m bench.speed --rounds 3 --only cold scaling parsing", _tables),
    "speed-glsl": ("python -m bench.speed --only chain switches", _tables),
    "backends": ("python -m bench.backends", _tables),
    "pipeline": ("python -m bench.pipeline", _tables),
    "volumes": ("python -m bench.volumes rivals", _tables),
    "volumes-out-of-core": ("python -m bench.volumes out-of-core", _tables),
    "volumes-memory": ("python -m bench.volumes memory", _tables),
    "split-formulas": ("python -m bench.split_formulas", _tables),
    "random-glsl": (f"{_RANDOM} glsl --count 9100", _last_tally),
    "random-arb": (f"{_RANDOM} arb --count 2000", _last_tally),
    "random-nv": (f"{_RANDOM} nv --count 2000", _last_tally),
    "random-d3d9": (f"{_RANDOM} d3d9 --count 2000", _last_tally),
    "mutants": ("python -m bench.mutation", _tables),
    "mutants-loops": ("python -m bench.mutation --loops --each 10", _tables),
    "fuzzing": (f"for name in arb glsl nv d3d9; do {_FUZZ}; done", _fuzzing),
}


def read_record(section):
    """None if the section has not been measured."""
    path = RESULTS / f"{section}.toml"
    if not path.exists():
        return None
    record = tomllib.loads(path.read_text("utf-8"))
    if record.get("version") != VERSION:
        raise SystemExit(f"{path}: expected version = {VERSION}")
    return record


def write_record(section, figures, *, command, machine, day, commit, note=""):
    texts = {"commit": commit, "command": command, "machine": machine, "note": note}
    lines = [f"version = {VERSION}", f"date = {day}"]
    lines += (f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in texts.items())
    escaped = figures.replace("\\", "\\\\").replace('"""', '""\\"')
    lines.append(f'figures = """\n{escaped}\n"""\n')
    (RESULTS / f"{section}.toml").write_text("\n".join(lines), "utf-8")


def _section(name):
    record = read_record(name)
    if not record:
        return f"Not yet recorded. The command is `{SECTIONS[name][0]}`."
    method = "`{command}`, on {machine}; {date}, commit {commit}. {note}".format(**record)
    return f"{record['figures'].strip()}\n\n*Section `{name}`:* {method.strip()}"


def _cell(section, row, column):
    """From the first of a record's tables that has this column."""
    for text in read_record(section)["figures"].split("\n\n"):
        lines = [line.strip("| ").split(" | ") for line in text.splitlines()]
        if column in lines[0]:
            return next(cells for cells in lines if cells[0] == row)[lines[0].index(column)]
    raise SystemExit(f"the record of {section} has no column '{column}'")


def _headlines():
    before, after, _ = _cell("gallery", "gaussian7", "R300 native").split(" / ")
    cells = {
        "7-tap Gaussian, R300 native instructions": f"{int(after) / int(before):.2f}",
        "7-tap Gaussian, softpipe time": _cell("gallery", "gaussian7", "softpipe, drop-in"),
        "7-tap Gaussian, llvmpipe time": _cell("gallery", "gaussian7", "llvmpipe, drop-in"),
        **{
            f"15-tap Gaussian with merged taps, {driver} time": _cell(
                "gallery", "gaussian15", f"{driver}, promises"
            )
            for driver in ("softpipe", "llvmpipe")
        },
        "Real ARB programs, instructions": _cell("real-arb", "drop-in", "All instructions"),
    }
    return table(("Case", "Ratio"), [(case, cell.split()[0]) for case, cell in cells.items()])


def _chip_headlines():
    def cells(chip):
        for setting in ("own target", "`--native`"):
            mean, *counts = (_cell("chips", f"{chip}, {setting}", c) for c in _CHIP_COLUMNS)
            yield from (mean, " / ".join(counts))

    headings = ("Chip", "Its target", "Helped / hurt", "With `--native`", "Helped / hurt")
    return table(headings, [(f"`{chip}`", *cells(chip)) for chip in PHONES])


def _pass_headlines():
    presets = f"{_cell('frame-times', 'Both', 'Presets')} real presets"
    rows = {
        "`--bake-parameters`": "Baked",
        "`--add-passes`": "Passes",
        "both options": "Both",
        "both, in RetroArch itself": "In RetroArch",
    }
    recorded = read_record("frame-times")["figures"]
    rows = {case: row for case, row in rows.items() if f"\n| {row} |" in recorded}
    cells = [(f"{presets}, {k}", _cell("frame-times", row, "Time")) for k, row in rows.items()]
    for name in ("tube", "bevel"):
        ours, by_hand = (_cell("hand-splits", name, c) for c in ("`--add-passes`", "Split by hand"))
        cells.append((f"`{name}.glslp`, `--add-passes`", f"{ours}, and {by_hand} split by hand"))
    return table(("Case", "Time"), cells)


_SUMMARIES = {
    "headlines": _headlines,
    "chip-headlines": _chip_headlines,
    "pass-headlines": _pass_headlines,
}


def filled(text):
    """A page's text, with each block as the records have it."""

    def block(match):
        summary = _SUMMARIES.get(match[1])
        content = summary() if summary else _section(match[1])
        return f"<!-- figures: {match[1]} -->\n{content}\n<!-- end -->"

    return _BLOCK.sub(block, text)


def _machine():
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text() if cpus.exists() else "")
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} {processor} cores, Python {platform.python_version()}"


def _commit(name):
    command = ["git", "rev-parse", "--short", "--verify", f"{name}^{{commit}}"]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"git knows no commit '{name}'")
    return done.stdout.strip()


def _run(command):
    """The output and the exit status. `python` is this interpreter."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    lines = []
    with subprocess.Popen(
        command, shell=True, cwd=ROOT, env=environment, stdout=subprocess.PIPE, errors="replace"
    ) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    return "".join(lines), process.returncode


def _refresh(section, arguments):
    """Returns whether the benchmark succeeded."""
    usual_command, pick_figures = SECTIONS[section]
    command, commit = arguments.command or usual_command, _commit(arguments.commit or "HEAD")
    output, status = (arguments.log.read(), 0) if arguments.log else _run(command)
    if not (figures := pick_figures(output)):
        print(f"{section}: the output has no figures, so the record stays.", file=sys.stderr)
        return False
    method = {"command": command, "machine": _machine(), "day": arguments.date, "commit": commit}
    write_record(section, figures, **method, note=arguments.note)
    return status == 0


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--command", help="in place of the section's usual one")
    parser.add_argument("--note", default="", help="what a reader should know of this run")
    log = argparse.FileType(errors="replace")
    parser.add_argument("--log", type=log, help="an earlier run's output; nothing is run")
    parser.add_argument("--commit", help="the one that the logged run measured")
    parser.add_argument("--date", type=date.fromisoformat, default=datetime.now(UTC).date())
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if (arguments.log or arguments.command) and len(arguments.sections) != 1:
        parser.error("--log and --command are for one section")
    if bool(arguments.log) != bool(arguments.commit):
        parser.error("--log and --commit go together")
    succeeded = [_refresh(section, arguments) for section in arguments.sections]
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
    return 0 if all(succeeded) else 1


if __name__ == "__main__":
    sys.exit(main())
