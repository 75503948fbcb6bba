"""Plots and Markdown tables of the results."""

import re
from collections import defaultdict
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgeline.logs.writing import Row
from ridgeline_bench.results import Results
from ridgeline_bench.tables import QUERIES, SEARCHES, latest

PLOT = "benchmarks.png"
_PLACE = re.compile(r"<!-- table: (\w+) -->\n(?:\|.*\n)*")
_PANELS = {
    ("Search on one core", "prints (the most are filler)", "ms"): f"""
        UNPIVOT (
            SELECT prints AS x, if(enrolled, 'enrolled', 'strangers') AS who,
                median(ms) AS p50, quantile_cont(ms, 0.99) AS p99
            FROM {SEARCHES} WHERE effort = 'normal' GROUP BY ALL
        ) ON p50, p99 INTO NAME quantile VALUE y""",
    ("Effort: fast, normal, thorough", "strangers' p50, ms", "minex probes ranked first, %"): f"""
        SELECT format('{{:,}} prints', prints) || if(filler > 0, ' (filler)', ''),
            median(ms) FILTER (NOT enrolled) AS x,
            100 * avg(first::INT) FILTER (probes = 'minex') AS y
        FROM {SEARCHES} GROUP BY prints, filler, effort QUALIFY count(*) OVER (PARTITION BY prints) > 1""",
    ("Throughput (generated prints)", "cores", "a second"): f"""
        SELECT format('ingest of {{:,}}', prints), workers AS x, prints / seconds AS y
        FROM {latest("ingests", "prints", "workers")}
        UNION ALL
        SELECT format('search of {{:,}}', prints), cores, probes / seconds FROM {latest("batches", "prints")}""",
}


def report(results: Results, folder: Path) -> dict[str, list[Row]]:
    """Draws the plots in `folder`, and renews the tables that its pages mark. Returns the tables that have rows."""
    tables = {name: rows for name, sql in QUERIES.items() if (rows := results.query(sql))}
    folder.mkdir(parents=True, exist_ok=True)
    for page in folder.glob("*.md"):
        before = page.read_text(encoding="utf-8")
        after = _PLACE.sub(
            lambda place: _markdown(place[1], tables[place[1]]) if place[1] in tables else place[0], before
        )
        if after != before:
            page.write_text(after, encoding="utf-8")
    figure = Figure((13, 3.8), layout="constrained")
    for axes, ((title, across, up), sql) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        _draw(axes, results.query(sql))
        axes.set(title=title, xlabel=across, ylabel=up, xscale="log" if "prints" in across else "linear")
        axes.set_ylim(bottom=None if "%" in up else 0)
    figure.savefig(folder / PLOT, dpi=90)
    return tables


def _draw(axes: Axes, rows: list[Row]) -> None:
    """A line for each value of the columns that are not x and y."""
    lines = defaultdict(list)
    for row in rows:
        if None not in (point := (row.pop("x"), row.pop("y"))):
            lines[", ".join(row.values())].append(point)
    for name, points in sorted(lines.items()):
        axes.plot(*zip(*sorted(points), strict=True), marker="o", label=name)
    axes.grid(alpha=0.3)
    axes.locator_params(integer=True)
    if lines:
        axes.legend(fontsize="small")


def _markdown(name: str, rows: list[Row]) -> str:
    words = [any(re.search("[a-z]{4}", str(row[column]).replace("filler", "")) for row in rows) for column in rows[0]]
    lines = [list(rows[0]), ["---" if each else "--:" for each in words], *(map(_cell, row.values()) for row in rows)]
    return f"<!-- table: {name} -->\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else f"{value:,}"
