"""Draws the benchmark's CSV file: each group's ratios to its best peer, from worst to best."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

GROUP = ("hardware", "processors", "type", "epilogue", "b")
CASE = ("batch", "m", "n", "k", "layout", "a_offset", "b_offset", "d_offset")
NOT_RATED = ("gemmex", "bare", "LIBXSMM")


def read_ratios(path: Path) -> dict[str, list[float]]:
    """A case that the peers refuse is left out."""
    groups: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            if row["library"] in NOT_RATED or row["status"] not in ("ok", "wrong"):
                continue
            hardware, processors, types, epilogue, b = (row[key] for key in GROUP)
            threads = f"{processors} thread(s)" if row["device"] == "cpu" else ""
            parts = (hardware, threads, types, epilogue, "packed B" if b == "packed" else "")
            cases = groups[", ".join(filter(None, parts))]
            case, ratio = tuple(row[key] for key in CASE), float(row["ratio_to_gemmex"])
            cases[case] = min(ratio, cases.get(case, ratio))
    return {label: sorted(cases.values()) for label, cases in groups.items()}


def draw(groups: dict[str, list[float]]) -> Figure:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, ratios in groups.items():
        shares = [100 * (i + 0.5) / len(ratios) for i in range(len(ratios))]
        axes.plot(shares, ratios, marker=".", label=f"{label}: {len(ratios)} cases")
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}x")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(xlim=(0, 100), xlabel="Cases, in %", ylabel="Speed against the best peer")
    axes.grid(alpha=0.3)
    if groups:
        axes.legend(fontsize="small")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    groups = {label: ratios for path in options.csv for label, ratios in read_ratios(path).items()}
    with rc_context({"svg.fonttype": "none"}):
        draw(groups).savefig(options.output)


if __name__ == "__main__":
    main()
