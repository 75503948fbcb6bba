"""An evaluation as one page, for people who must decide whether to rely on the matcher."""

import math
from collections.abc import Callable, Iterator
from importlib.metadata import version
from statistics import NormalDist
from typing import Any
from xml.etree.ElementTree import Element, tostring

from ridgeline.evaluation import metrics
from ridgeline.evaluation.charts import Axis, chart, rate_axis, table, tag
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline.prints.positions import NAMES
from ridgeline_schemas.logs import STAGES

WORST = 10  # pairs of each kind
SCORES = {30: "a false match rate of 0.1%", 90: "a search of a million fingers"}  # which these are the thresholds of
STYLE = """
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif; color: #1c2430; }
h2 { margin-top: 2rem; border-bottom: 1px solid #c9d0da; }
table { margin: 1rem 0; border-collapse: collapse; font-variant-numeric: tabular-nums; break-inside: avoid; }
th, td { padding: 3px 18px 3px 0; border-bottom: 1px solid #e6e9ee; text-align: left; }
td:first-child { white-space: nowrap; }
td:nth-child(n + 3) { overflow-wrap: anywhere; }
figure { display: inline-block; width: 29rem; max-width: 100%; margin: 0 1rem 0 0; vertical-align: top; }
figcaption, .note { color: #556070; overflow-wrap: anywhere; }
svg { font-size: 12px; fill: #1c2430; }
path { stroke: #dde2e9; }
polyline { fill: none; stroke: #1d5fc4; stroke-width: 3; stroke-linejoin: round; }
"""

Rows = Callable[..., list[Row]]

_PAIRS = """
SELECT a.source, b.source AS other, a.finger, b.finger AS other_finger, score, mated,
    least(coalesce(a.quality, -1), coalesce(b.quality, -1)) AS quality
FROM comparisons c JOIN prints a ON (a.run, a.print) = (c.run, c.probe)
    JOIN prints b ON (b.run, b.print) = (c.run, c.enrolled) WHERE c.run = $run"""
_MISSES = "count(*) AS pairs, " + ", ".join(f"count_if(score < {each})::BIGINT AS under_{each}" for each in SCORES)
_BY_QUALITY = (
    f"SELECT least(floor(quality / 20), 3)::INT AS band, {_MISSES} FROM ({_PAIRS}) WHERE mated GROUP BY 1 ORDER BY 1"
)
_BY_FINGER = (
    f"SELECT split_part(finger, '/', -1)::INT AS band, {_MISSES} FROM ({_PAIRS}) WHERE mated GROUP BY 1 ORDER BY 1"
)
_WORST = f"FROM ({_PAIRS}) WHERE mated = $mated ORDER BY if(mated, score, -score), source, other LIMIT {WORST}"
_SEARCH_CURVE = """
WITH own AS (FROM searches WHERE run = $run), scores AS (
    SELECT coalesce(stranger_score, -1) AS score, 1 AS stranger, 0 AS mate FROM own
    UNION ALL SELECT coalesce(mate_score, -1), 0, 1 FROM own WHERE mated IS NOT false
)
SELECT DISTINCT 1 - sum(stranger) OVER (ORDER BY score) / sum(stranger) OVER () AS fpir,
    sum(mate) OVER (ORDER BY score) / sum(mate) OVER () AS fnir FROM scores ORDER BY fpir DESC, fnir"""
_TIME = "SELECT '{0}' AS stage, median({1}) AS p50, quantile_cont({1}, 0.99) AS p99"
_TIMED = {each: f"{each}_ms" for each in STAGES} | {"in all": " + ".join(f"coalesce({each}_ms, 0)" for each in STAGES)}
_TIMES = " UNION ALL ".join(f"{_TIME.format(*each)} FROM searches WHERE run = $run" for each in _TIMED.items())
_BANDS = {-1: "a print was refused", 0: "under 20", 1: "20 to 39", 2: "40 to 59", 3: "60 or more"}


def report(logs: Logs, run: str) -> str:
    """The page's HTML. It has files' names and ids, and no picture of a print."""

    def rows(sql: str, **parameters: Any) -> list[Row]:
        return logs.query(sql, {"run": run, **parameters})

    found, [about] = metrics.metrics(logs, run), rows("FROM runs WHERE run = $run")
    made = f"Ridgeline {version('ridgeline')}, model {about['model']}, {about['started']:%Y-%m-%d}. Run {run}"
    parts = [tag("h1", "Fingerprint matching: an evaluation"), tag("p", f"{made}, of {about['source']}", class_="note")]
    parts += _summary(found)
    if found["probes"] > found["stranger_probes"]:
        parts += _searches(found, rows)
    if "eer" in found:
        parts += (*_pairs(found, rows), *_misses(rows), *_worst(rows, about["source"]))
    if found["probes"]:
        times = [(each["stage"], f"{each['p50']:.1f}", f"{each['p99']:.1f}") for each in rows(_TIMES) if each["p50"]]
        parts += tag("h2", "Time for one search, on one core"), table(("Stage", "Median, ms", "Slowest 1%, ms"), times)
    size = tag("meta", name_="viewport", content="width=device-width, initial-scale=1")
    head = tag("head", tag("meta", charset="utf-8"), size, tag("title", "Ridgeline evaluation"), tag("style", STYLE))
    return "<!doctype html>\n" + tostring(tag("html", head, tag("body", *parts), lang="en"), "unicode", method="html")


def rate(share: float, trials: int, low: float = 1, high: float = 0) -> str:
    """A share with its counts and its 95% interval: Wilson's, widened to `low` and `high`."""
    z, trials = NormalDist().inv_cdf(0.975), max(trials, 1)
    middle = (share + z * z / 2 / trials) / (scale := 1 + z * z / trials)
    reach = z * math.sqrt(share * (1 - share) / trials + (z / 2 / trials) ** 2) / scale
    ends = (f"{100 * each:.3g}%" for each in (min(round(max(middle - reach, 0), 9), low), max(middle + reach, high)))
    return f"{100 * share:.3g}% ({round(share * trials):,} of {trials:,}; {' to '.join(ends)})"


def _summary(found: dict[str, Any]) -> Iterator[Element]:
    mated, classed = found["probes"] - found["stranger_probes"], sum(e["prints"] for e in found.get("confusion", ()))
    lines = [("Prints that could not be used", rate(found["rejected"] / found["prints"], found["prints"]))]
    if mated:
        lines += [("Searches that missed someone enrolled", rate(1 - found["matched"], mated))]
    if found["probes"]:
        lines += [("Searches that matched someone else", rate(found["observed_fpir"], found["probes"]))]
        lines += [("The score that a match needed", f"{found['threshold']}")]
    if classed:
        lines += [("Right in four pattern classes", rate(found["class_accuracy"]["four_classes"], classed))]
    yield tag("h2", "In short")
    yield table(("Measure", "Rate (count; 95% interval)"), lines)
    yield tag(
        "p",
        "These figures hold for these prints, and for a gallery of their number. A larger gallery needs a higher "
        "score, and misses more. The intervals take each trial as independent; where a few fingers give many trials, "
        "the true intervals are wider.",
        class_="note",
    )


def _searches(found: dict[str, Any], rows: Rows) -> Iterator[Element]:
    probes, mated, ranks = found["probes"], found["probes"] - found["stranger_probes"], metrics.RANKS
    curve = [(each["fpir"], each["fnir"]) for each in rows(_SEARCH_CURVE)]
    cmc = [(each["rank"], each["found"]) for each in rows(metrics.CMC, ranks=list(range(1, max(ranks) + 1)))]
    lowest = min(math.floor(20 * cmc[0][1]), 19) / 20
    shares = {lowest + step * (1 - lowest) / 5: f"{lowest + step * (1 - lowest) / 5:.0%}" for step in range(6)}
    yield tag("h2", "Searching the gallery")
    axes = rate_axis("Strangers matched (FPIR)", probes), rate_axis("Enrolled people missed (FNIR)", mated)
    yield chart("Misses against false matches, as the threshold moves. Lower is better.", *axes, curve)
    axes = Axis("Candidates listed", {each: str(each) for each in ranks}), Axis("The right one is listed", shares)
    yield chart("Cumulative match curve (CMC). Higher is better.", *axes, cmc)
    missed = [(f"Missed at an FPIR of {100 * each['fpir']:g}%", rate(each["fnir"], mated)) for each in found["fnir"]]
    listed = [(f"Within rank {each['rank']}", rate(each["found"], mated)) for each in found["cmc"]]
    yield table(("Measure", "Rate (count; 95% interval)"), missed + listed)


def _pairs(found: dict[str, Any], rows: Rows) -> Iterator[Element]:
    mates, others = found["genuine_pairs"], found["impostor_pairs"]
    curve = [(1.0, 0.0), *((each["fmr"], each["fnmr"]) for each in rows(f"{metrics.CURVE} FROM curve ORDER BY score"))]
    yield tag("h2", "Comparing two prints")
    axes = rate_axis("Strangers who match (FMR)", others), rate_axis("Mates who do not (FNMR)", mates)
    yield chart(
        f"Detection error trade-off (DET), from {mates:,} pairs of mates and {others:,} of strangers.", *axes, curve
    )
    lines = [
        (f"Missed at an FMR of {100 * e['fmr']:g}%", rate(e["fnmr"], mates, e["low"], e["high"])) for e in found["fnmr"]
    ]
    lines += [("Equal error rate, in mates at the nearest count", rate(found["eer"], mates))]
    yield table(("Measure", "Rate (count; 95% interval)"), lines)


def _misses(rows: Rows) -> Iterator[Element]:
    header = [f"Under {score}, the threshold for {purpose}" for score, purpose in SCORES.items()]
    yield tag("h2", "Which mates are missed")
    for name, sql, labels in (("The lower quality", _BY_QUALITY, _BANDS), ("Finger", _BY_FINGER, NAMES)):
        shares = ((e, (rate(e[f"under_{score}"] / e["pairs"], e["pairs"]) for score in SCORES)) for e in rows(sql))
        yield table((name, *header), ((labels[each["band"]], *rates) for each, rates in shares))


def _worst(rows: Rows, source: str) -> Iterator[Element]:
    def shown(pair: Row) -> tuple[object, ...]:
        names = (pair[each].removeprefix(f"{source}, ") for each in ("source", "other"))
        return ("refused", "", *names) if pair["quality"] < 0 else (pair["score"], pair["quality"], *names)

    yield tag("h2", "Pairs to look at")
    yield tag("p", "Clear mates who score low, and strangers who score high, are usually wrong labels.", class_="note")
    for mated, title in ((True, "The least alike mates"), (False, "The most alike strangers")):
        yield tag("h3", title)
        yield table(("Score", "Lower quality", "One print", "The other"), map(shown, rows(_WORST, mated=mated)))
