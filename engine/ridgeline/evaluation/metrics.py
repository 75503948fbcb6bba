"""The metrics of a logged evaluation, as SQL over its raw results. Rates are shares from 0 to 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline_schemas.logs import STAGES
from ridgeline_schemas.patterns import FIVE_CLASSES, FOUR_CLASSES, Pattern

FMRS = (0.01, 0.001, 0.0001)
FPIRS = (0.1, 0.01, 0.001)
RANKS = (1, 2, 5, 10, 20)
RESAMPLES = 2000

CURVE = """
WITH counts AS (
    SELECT score, count_if(mated) AS mates, count_if(NOT mated) AS others
    FROM comparisons WHERE run = $run GROUP BY score
), curve AS (  -- the rates if only scores above this one are accepted
    SELECT score,
        1 - sum(others) OVER (ORDER BY score) / sum(others) OVER () AS fmr,
        sum(mates) OVER (ORDER BY score) / sum(mates) OVER () AS fnmr
    FROM counts
)
"""
_EER = f"""{CURVE}
SELECT arg_min((fmr + fnmr) / 2, abs(fmr - fnmr)) AS eer FROM curve"""
_MISSES_BY_FINGER = f"""{CURVE}
SELECT count(*) AS pairs,
    count_if(c.score <= (SELECT min(score) FROM curve WHERE fmr <= $fmr + 1e-12))::BIGINT AS misses
FROM comparisons c JOIN prints p ON (p.run, p.print) = (c.run, c.probe)
WHERE c.run = $run AND mated GROUP BY finger ORDER BY finger"""
_COUNTS = """
SELECT (SELECT count(*) FROM prints WHERE run = $run) AS prints,
    (SELECT count(*) FROM prints WHERE run = $run AND pattern IS NULL) AS rejected,
    (SELECT count(*) FROM comparisons WHERE run = $run AND mated) AS genuine_pairs,
    (SELECT count(*) FROM comparisons WHERE run = $run AND NOT mated) AS impostor_pairs,
    (SELECT count(*) FROM searches WHERE run = $run) AS probes,
    (SELECT count(*) FROM searches WHERE run = $run AND NOT mated) AS stranger_probes"""
CMC = """
SELECT rank, avg(coalesce(mate_rank <= rank, false)::INT) AS found
FROM searches, unnest($ranks) AS ranks(rank) WHERE run = $run AND mated IS NOT false GROUP BY rank ORDER BY rank"""
_DECISIONS = """
SELECT max(threshold) AS threshold,
    avg(coalesce(mate_score >= threshold, false)::INT) FILTER (mated IS NOT false) AS matched,
    avg(coalesce(stranger_score >= threshold, false)::INT) AS observed_fpir, avg(share_searched) AS share_searched
FROM searches WHERE run = $run"""
_FNIR = """
WITH own AS (SELECT * FROM searches WHERE run = $run),
ranked AS (SELECT stranger_score, cume_dist() OVER (ORDER BY stranger_score) AS below FROM own),
bars AS (
    SELECT fpir, min(stranger_score) AS bar FROM ranked, unnest($fpirs) AS asked(fpir)
    WHERE 1 - below <= fpir + 1e-12 GROUP BY fpir
)
SELECT fpir, avg(coalesce(mate_score <= bar, true)::INT) AS fnir FROM own, bars
WHERE mated IS NOT false GROUP BY fpir ORDER BY fpir DESC"""
_CONFUSION = """
SELECT true_pattern, coalesce(pattern, 'rejected') AS pattern, count(*) AS prints
FROM prints WHERE run = $run AND true_pattern IS NOT NULL GROUP BY ALL ORDER BY ALL"""
_MERGED = {"all_classes": {}, "five_classes": FIVE_CLASSES, "four_classes": FOUR_CLASSES}
_TIMES = "SELECT {} FROM searches WHERE run = $run".format(
    ", ".join(f"round(median({stage}_ms), 2) AS {stage}" for stage in STAGES)
)


def metrics(logs: Logs, run: str) -> dict[str, Any]:
    """Work out a run's error rates. A rate is left out where there are too few pairs or probes to show it."""

    def rows(sql: str, **parameters: Any) -> list[Row]:
        return logs.query(sql, {"run": run, **parameters})

    found = {"run": run, **rows(_COUNTS)[0]}
    if found["genuine_pairs"] and found["impostor_pairs"]:
        found["eer"] = rows(_EER)[0]["eer"]
        found["fnmr"] = [{"fmr": fmr, **fnmr(logs, run, fmr)} for fmr in FMRS if fmr * found["impostor_pairs"] >= 1]
    if found["probes"]:
        found["cmc"] = rows(CMC, ranks=list(RANKS))
        found["rank1"] = found["cmc"][0]["found"] if found["cmc"] else None
        found["fnir"] = rows(_FNIR, fpirs=[fpir for fpir in FPIRS if fpir * found["probes"] >= 1 or fpir == FPIRS[0]])
        found |= rows(_DECISIONS)[0]
        found["median_ms"] = rows(_TIMES)[0]
    if confusion := rows(_CONFUSION):
        found |= {
            "confusion": confusion,
            "class_accuracy": {name: _right(confusion, merged) for name, merged in _MERGED.items()},
        }
    return found


def _right(confusion: list[Row], merged: Mapping[Any, Pattern]) -> float:
    same = (
        merged.get(row["true_pattern"], row["true_pattern"]) == merged.get(row["pattern"], row["pattern"])
        for row in confusion
    )
    return float(np.average(list(same), weights=[row["prints"] for row in confusion]))


def fnmr(logs: Logs, run: str, fmr: float) -> Row:
    """The FNMR at an FMR, with its interval."""
    by_finger = logs.query(_MISSES_BY_FINGER, {"run": run, "fmr": fmr})
    return share_missed(*(np.array([row[name] for row in by_finger]) for name in ("misses", "pairs")))


def share_missed(misses: np.ndarray, pairs: np.ndarray) -> Row:
    """The FNMR from each finger's counts. Its 95% interval resamples fingers, whose own pairs are not independent."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(pairs), size=len(pairs)) for _ in range(RESAMPLES))
    low, high = np.quantile([misses[drawn].sum() / pairs[drawn].sum() for drawn in draws], (0.025, 0.975)).tolist()
    return {"fnmr": float(misses.sum() / pairs.sum()), "low": low, "high": high}
