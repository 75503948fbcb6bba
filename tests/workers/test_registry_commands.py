"""A registry's work, from the command line."""

import csv

from ridgeline import Gallery
from ridgeline.ledger.entries import own_user


def test_a_person_is_enrolled_once_corrected_exported_and_erased(command, copied, labelled, tmp_path):
    def one(*line):
        ran = command(*line, "--json")
        assert ran.status == 0, ran.err
        return ran.lines[-1]

    earlier = one("audit", copied, "--verify")["entries"]
    again = "enrol", copied, "=again", labelled / "005_2.png", "--finger", "right index", "--attribute", "x=1"
    refused = command(*again, "--json")
    assert (refused.status, refused.lines[0]["candidates"][0]["subject"]) == (1, "005")
    assert "enrolled already, as '005'" in command(*again).out
    assert "one person" in command("enrol", copied, "x", labelled / "probe.csv").err
    assert one(*again, "--on-duplicate", "allow", "--encounter", "e1")["cases"] == [1]
    assert {key: one("cases", copied)[key] for key in ("case", "subjects", "state")} == {
        "case": 1,
        "subjects": ["005", "=again"],
        "state": "open",
    }
    assert "other_print_id" in command("cases", copied, 1).out and command("decide", copied, 1).status == 2
    assert one("subjects", copied, "--csv", "subjects.csv")["subjects"] == 51
    with (tmp_path / "subjects.csv").open(encoding="utf-8-sig") as file:
        *_, last = csv.DictReader(file)
    assert (last["subject"], last["fingers"], last["prints"], last["attributes"]) == ("'=again", "'2", "1", "x=1")
    assert one("decide", copied, 1, "--same", "--keep", "005", "--reason", "one person")["state"] == "same"
    assert one("move", copied, "005", "--encounter", "e1", "--to", "moved")["prints"] == 1
    assert one("position", copied, "moved", "--print", Gallery(copied).prints("moved")[0].print_id, "--finger", 3)
    assert one("merge", copied, "005", "moved")["subject"] == "005"
    assert one("export", copied, "out", "005", "--format", "an2")["exported"] == 2
    assert one("delete", copied, "005", "--print", Gallery(copied).prints("005")[1].print_id)["deleted"] == 1
    assert one("backup", copied, "backup")["subjects"] == 50
    erased = command("erase", copied, "005", "nobody", "--json")
    assert (erased.status, [each["prints"] for each in erased.lines]) == (1, [1, 0])
    (tmp_path / "receipts").write_text(command("erasures", copied, "--json").out)
    assert command("erase", "backup", "--again", "receipts").status == 0 and not Gallery(tmp_path / "backup").prints(
        "005"
    )
    entries = command("audit", copied, "--after", earlier, "--json").lines
    assert {(each["actor"], each["interface"]) for each in entries if each["action"] != "view"} == {
        (own_user(), "command")
    }
    assert "[erased]" in command("audit", copied).out and one("audit", copied, "--verify")["intact"]
