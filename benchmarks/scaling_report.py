"""Tabulates and plots what `benchmarks/scaling` measured, with a projection to more ranks."""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from suite.scaling_model import Cluster, Measurement, Point, project

KINDS = ["strong", "weak"]
COLUMNS = ["ranks", "batch", "step (s)", "examples/s", "speed-up", "efficiency", "communication"]


@dataclass(frozen=True)
class Series:
    kind: str
    measured: list[Measurement]
    projected: list[Point]

    @property
    def title(self) -> str:
        first = self.measured[0]
        if self.kind == "strong":
            return f"Strong scaling: {first.batch_size} examples per step"
        return f"Weak scaling: {first.batch_size // first.ranks} examples per rank"

    def speed_up(self, point: Point) -> float:
        return point.examples_per_second / self.measured[0].examples_per_second

    def ideal_speed_up(self, point: Point) -> float:
        return point.ranks / self.measured[0].ranks

    def efficiency(self, point: Point) -> float:
        return self.speed_up(point) / self.ideal_speed_up(point)


def read_runs(folder: Path, kind: str) -> list[Measurement]:
    runs = []
    for path in folder.glob(f"{kind}-*.json"):
        try:
            runs.append(Measurement.read(path))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path}: not a report of nlptrain bench ({error})") from error
    return sorted(runs, key=lambda run: run.ranks)


def make_series(kind: str, runs: list[Measurement], cluster: Cluster, targets: list[int]) -> Series:
    """Projects from the largest run, whose ranks compete most for their node's memory."""
    last = runs[-1]

    def batch_size(ranks: int) -> int:
        return last.batch_size if kind == "strong" else last.batch_size * ranks // last.ranks

    if any(run.batch_size != batch_size(run.ranks) for run in runs):
        raise ValueError(f"the batch sizes of {kind}-*.json are not those of one series")
    beyond = sorted({ranks for ranks in targets if ranks > last.ranks})
    return Series(kind, runs, [project(last, cluster, n, batch_size(n)) for n in beyond])


def table_row(series: Series, point: Point) -> str:
    cells = [
        str(point.ranks),
        str(point.batch_size),
        f"{point.step_seconds:.4g}",
        f"{point.examples_per_second:.2f}",
        f"{series.speed_up(point):.2f}",
        f"{series.efficiency(point):.0%}",
        f"{point.communication_seconds / point.step_seconds:.1%}",
    ]
    note = "measured" if isinstance(point, Measurement) else "PROJECTION"
    if point.ranks > point.batch_size:
        note += f"; only {point.batch_size} ranks have an example"
    return f"{align(cells)}  {note}"


def align(cells: list[str]) -> str:
    return "".join(cell.rjust(len(name) + 3) for cell, name in zip(cells, COLUMNS, strict=True))


def table(series: Series) -> str:
    rows = [table_row(series, point) for point in [*series.measured, *series.projected]]
    return "\n".join([series.title, align(COLUMNS), *rows])


def draw(series: Series, above: Axes, below: Axes) -> None:
    points = [*series.measured, *series.projected]
    ranks = [point.ranks for point in points]
    count = len(series.measured)
    for axes, value, ideal in [
        (above, series.speed_up, [series.ideal_speed_up(point) for point in points]),
        (below, series.efficiency, [1.0] * len(points)),
    ]:
        values = [value(point) for point in points]
        axes.plot(ranks, ideal, ":", color="grey", label="ideal")
        axes.plot(ranks[:count], values[:count], "o-", color="C0", label="measured", zorder=3)
        if series.projected:
            label = "projection (not measured)"
            axes.plot(ranks[count - 1 :], values[count - 1 :], "o--C1", mfc="white", label=label)
        axes.set_xscale("log", base=2)
        axes.set_xticks(ranks, [str(number) for number in ranks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.3)
    above.set(title=series.title, ylabel=f"speed-up over {ranks[0]} rank(s)", yscale="log")
    above.yaxis.set_major_formatter("{x:g}")
    above.legend()
    highest = max(map(series.efficiency, points))
    below.set(xlabel="ranks", ylabel="efficiency", ylim=(0, 1.1 * highest))
    below.yaxis.set_major_formatter(PercentFormatter(1))


def plot(all_series: list[Series], heading: str, path: Path) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    grid = figure.subplots(2, len(all_series), squeeze=False)
    for series, (above, below) in zip(all_series, grid.T, strict=True):
        draw(series, above, below)
    figure.suptitle(heading, fontsize="medium")
    figure.savefig(path, dpi=120)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="the --output of benchmarks/scaling")
    add("--plot", type=Path, help="the picture to write, if not scaling.png in the folder")
    add("--project", type=count, nargs="*", default=[8, 64, 512], help="rank counts")
    add("--ranks-per-node", type=count, default=8, help="that share a network link")
    add("--network-bandwidth", type=positive, default=12.5, help="GB/s of a node, each way")
    add("--memory-bandwidth", type=positive, default=5, help="GB/s of a rank within its node")
    add("--latency", type=positive, default=2, help="microseconds per message")
    return parser


def report(options: argparse.Namespace) -> None:
    cluster = Cluster(
        ranks_per_node=options.ranks_per_node,
        network_rate=options.network_bandwidth * 1e9,
        memory_rate=options.memory_bandwidth * 1e9,
        latency_seconds=options.latency / 1e6,
    )
    all_series = [
        make_series(kind, runs, cluster, options.project)
        for kind in KINDS
        if (runs := read_runs(options.folder, kind))
    ]
    workloads = sorted({run.workload for series in all_series for run in series.measured})
    if not workloads:
        raise ValueError(f"{options.folder} has no strong-N.json or weak-N.json")
    if len(workloads) > 1:
        raise ValueError(f"{options.folder} mixes workloads: {'; '.join(workloads)}")

    heading = workloads[0]
    if any(series.projected for series in all_series):
        heading += f"\nProjections assume {cluster.describe()}"
    path = options.plot or options.folder / "scaling.png"
    print(heading, *map(table, all_series), sep="\n\n")
    plot(all_series, heading, path)
    print(f"\nThe plot is in {path}")


def main() -> None:
    parser = make_parser()
    try:
        report(parser.parse_args())
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
