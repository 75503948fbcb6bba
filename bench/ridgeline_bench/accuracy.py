"""Error rates on the measure sets, beside the peers'."""

import csv
from collections.abc import Iterator
from pathlib import Path

from ridgeline.evaluation.metrics import fnmr, metrics
from ridgeline.evaluation.run import evaluate
from ridgeline.evaluation.trials import Design
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row, RunLog
from ridgeline.model.files import Model
from ridgeline_bench import sets
from ridgeline_bench.searches import RUNNER

FMR = 0.001


def accuracy(data: Path, model: Model, logs: Path) -> Iterator[Row]:
    """Evaluate each measure set. Figures are percentages; the peers' are FNMR at the same FMR, from peers.csv."""
    with (data / "peers.csv").open(encoding="utf-8") as file:
        peers = {(row["set"], row["peer"]): float(row["fnmr_pct_at_fmr_0.1pct"]) for row in csv.DictReader(file)}
    names = list(dict.fromkeys(peer for _, peer in peers))
    rows: list[Row] = []
    for name in sets.MEASURE:
        with RunLog(logs, "evaluate", [data / name], model.spec.name) as log:
            evaluate(sets.open_set(data, name), model, Design(), log, RUNNER)
        opened = Logs(logs)
        found, missed = metrics(opened, log.run), fnmr(opened, log.run, FMR)
        shares = {"eer": found["eer"], **missed, "rank1": found["rank1"]}
        rows.append(
            {"set": name}
            | {key: round(100 * share, 2) for key, share in shares.items()}
            | {peer: peers.get((name, peer)) for peer in names}
        )
        yield rows[-1]
    headline = rows[: len(sets.HEADLINE)]
    means = {
        key: round(sum(row[key] for row in headline) / len(headline), 2) for key in ("eer", "fnmr", "rank1", *names)
    }
    yield dict.fromkeys(rows[0]) | {"set": "mean of the first five"} | means
