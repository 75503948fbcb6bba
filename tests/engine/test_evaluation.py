import numpy as np
import pytest

from ridgeline import RidgelineError
from ridgeline.evaluation.metrics import metrics
from ridgeline.evaluation.protocol import Protocol
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import RunLog


def test_two_impressions_are_compared_second_against_every_first():
    protocol = Protocol.of(["a", "a", "b", "b", "c"], [2, 1, 1, 2, 1])
    assert sorted(map(sorted, protocol.pairs().tolist())) == [[0, 1], [0, 2], [0, 4], [1, 3], [2, 3], [3, 4]]
    assert (protocol.enrolled.tolist(), protocol.probes.tolist()) == ([1, 2, 4], [0, 3])


def test_more_impressions_are_compared_all_against_all():
    pairs = Protocol.of(list("aaabbb"), [None] * 6).pairs()
    assert len(pairs) == len({frozenset(pair) for pair in pairs.tolist()}) == 15


def test_the_sql_metrics_equal_those_worked_by_hand(tmp_path):
    impostors, mates = np.arange(1000.0), np.array([-1, 989, 990, 998, 999, 2000, 2000, 2000, 2000, 2000])
    searches = [(1, 60, 10), (1, 40, 20), (2, 30, 55), (None, None, 5)] + [(1, 90, 0)] * 6
    with RunLog(tmp_path, "evaluate", [], "test") as log:
        truths = [("arch", "tented_arch"), ("twin_loop", "whorl"), ("whorl", None)] + [("left_loop", "left_loop")] * 7
        log.append(
            "prints",
            ({"print": n, "finger": str(n), "true_pattern": a, "pattern": b} for n, (a, b) in enumerate(truths)),
        )
        numbers = np.arange(1010) % 10
        log.append_columns(
            "comparisons", probe=numbers, enrolled=numbers, mated=np.arange(1010) >= 1000, score=np.r_[impostors, mates]
        )
        log.append(
            "searches",
            ({"threshold": 50, "mate_rank": r, "mate_score": m, "stranger_score": s} for r, m, s in searches),
        )
    found = metrics(Logs(tmp_path), log.run)
    assert [(row["fmr"], row["fnmr"]) for row in found["fnmr"]] == [(0.01, 0.2), (0.001, 0.4)]
    assert found["fnmr"][1]["low"] < 0.4 < found["fnmr"][1]["high"]
    assert found["eer"] == pytest.approx(0.1)
    assert [row["found"] for row in found["cmc"][:2]] == [0.8, 0.9]
    assert (found["matched"], found["observed_fpir"]) == (0.7, 0.1)
    assert [(float(row["fpir"]), row["fnir"]) for row in found["fnir"]] == [(0.1, 0.1)]
    assert found["class_accuracy"] == {"all_classes": 0.7, "five_classes": 0.8, "four_classes": 0.9}


def test_a_query_cannot_reach_outside_the_logs(tmp_path):
    with RunLog(tmp_path, "evaluate", [], "test"):
        (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(RidgelineError, match="disabled"):
        Logs(tmp_path).query(f"FROM '{tmp_path / 'other.csv'}'")
