"""Encounters, attributes, and searches among the subjects who have them."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ridgeline import Gallery, RidgelineError, SearchOptions
from ridgeline.model.extractor import Extractor
from ridgeline.operations import migrating
from ridgeline.search import scan
from ridgeline.search.fusion import threshold


@pytest.fixture(scope="module")
def manifest(labelled, tmp_path_factory):
    """The first 40 are of the North. Every tenth is wanted."""
    rows = (
        f"{labelled}/{n:03d}_1.png,{n:03d},{'North' if n < 40 else 'Südwest'},{'' if n % 10 else 'yes'}\n"
        for n in range(50)
    )
    (path := tmp_path_factory.mktemp("regions") / "all.csv").write_text("path,subject,Region,wanted\n" + "".join(rows))
    return path


@pytest.fixture(scope="module")
def regions(manifest):
    Gallery(manifest.parent / "gallery").ingest(manifest, attributes=["region", "wanted", "batch=007"])
    return Gallery(manifest.parent / "gallery")


@pytest.fixture
def changing(regions, manifest, tmp_path):
    return Gallery(
        shutil.copytree(manifest.parent / "gallery", tmp_path / "copy", ignore=shutil.ignore_patterns("logs"))
    )


@pytest.mark.parametrize("extracted_up_to", [0, 20_000])
def test_only_the_chosen_are_searched_and_the_threshold_is_for_them(regions, fingers, extracted_up_to, monkeypatch):
    monkeypatch.setattr(scan, "EXTRACTED_UP_TO", extracted_up_to)
    inside, outside = (regions.identify(fingers[n][1], where={"region": "North"}, top=50) for n in (4, 44))
    assert (inside.subject, outside.status, inside.searched.share) == ("004", "no_match", 0.8) and inside.searched.codes
    assert inside.threshold == threshold(0.001, 40) and all(int(each.subject) < 40 for each in outside.candidates)
    assert inside.candidates[0].score == regions.identify(fingers[4][1]).candidates[0].score


def test_keys_must_all_hold_and_values_are_alternatives(regions, fingers):
    def searched(**where):
        return sorted(each.subject for each in regions.identify(fingers[55][1], where=where, top=50).candidates)

    assert searched(wanted="yes", REGION="Su\u0308dwest") == ["040"]
    assert searched(wanted="yes", region=["North", "Südwest"], batch="007") == ["000", "010", "020", "030", "040"]
    assert regions.prints("001")[0].attributes == {"region": "North", "batch": "007"}
    assert regions.identify_subject("001", SearchOptions(where={"wanted": "yes"})).searched.compared == 5


def test_a_misspelt_key_is_an_error_and_an_empty_choice_says_so(regions, fingers):
    with pytest.raises(RidgelineError, match="no subject has an attribute 'regoin'"):
        regions.identify(fingers[4][1], where={"regoin": "North"})
    found = regions.identify(fingers[4][1], where={"region": "north"})
    assert (found.status, found.reason) == ("no_match", "no subject has those attributes")


def test_a_small_list_is_searched_as_a_gallery_of_its_own_would_be(changing, fingers, enrol_copies, labelled, tmp_path):
    enrol_copies(tmp_path / "copy", fingers[4][1], [f"closer {n}" for n in range(300)])
    own = Gallery(tmp_path / "own")
    own.ingest(*(labelled / f"{n:03d}_1.png" for n in range(40)), name_pattern="{subject}_*")
    among, alone = (
        changing.identify(fingers[4][1], where={"region": "North"}),
        own.identify(fingers[4][1], all_classes=True),
    )
    assert [(each.subject, each.score) for each in among.candidates] == [
        (each.subject, each.score) for each in alone.candidates
    ]


def test_one_encounters_attribute_selects_all_of_the_subjects_prints(changing, fingers):
    changing.enrol("004", fingers[55][0], finger=3, attributes={"wanted": "yes"})
    assert changing.identify(fingers[4][1], where={"wanted": "yes", "region": "North"}).subject == "004"
    changing.delete("004")
    assert changing.identify(fingers[4][1], where={"wanted": "yes"}).subject is None


def test_new_attributes_are_kept_without_extracting_again(changing, labelled, fingers, monkeypatch):
    [before], image = changing.prints("004"), [labelled / "004_1.png"]
    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "_read", None)
        reports = [changing.enrol("004", image, attributes={"region": "East", "age": 40}) for _ in range(2)]
    assert [(each.enrolled, each.already_enrolled, each.updated) for each in reports] == [(0, 1, 1), (0, 1, 0)]
    changing.compact()
    assert vars(changing.prints("004")[0]) == vars(before) | {
        "attributes": {"region": "East", "batch": "007", "age": "40"}
    }
    assert [changing.identify(fingers[4][1], where={"region": each}).subject for each in ("East", "North")] == [
        "004",
        None,
    ]


def test_a_change_of_attributes_during_a_migration_is_taken_in(changing, labelled, watched, tmp_path):
    def meanwhile(done):
        if done == 50:
            changing.enrol("004", labelled / "004_1.png", attributes={"region": "East"})

    assert migrating.migrate(watched(tmp_path / "copy", advance=meanwhile), None, True, False).migrated
    assert changing.prints("004")[0].attributes["region"] == "East"


def test_attributes_and_encounters_come_from_parquet_and_its_partitions(labelled, tmp_path):
    (folder := tmp_path / "shards" / "region=North").mkdir(parents=True)
    images = [(labelled / f"00{n}_1.png").read_bytes() for n in range(3)]
    table = {"subject": ["a", "a", "b"], "image": images, "year": [1990, None, 2001], "encounter": ["e1", "e2", None]}
    pq.write_table(pa.table(table), folder / "part.parquet")
    gallery = Gallery(tmp_path / "gallery")
    gallery.ingest(tmp_path / "shards", attributes=["region", "year"])
    assert {each.encounter: each.attributes for each in gallery.prints("a")} == {
        "e1": {"region": "North", "year": "1990"},
        "e2": {"region": "North"},
    }
    assert (other := gallery.prints("b")[0]).encounter == f"{other.enrolled_at:%Y-%m-%d}"


def test_each_call_is_one_encounter(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    for impression in range(2):
        gallery.enrol("a", {2: fingers[0][impression], 7: fingers[1][impression]})
    encounters = [each.encounter for each in gallery.prints("a")]
    assert sorted(map(encounters.count, set(encounters))) == [2, 2]


def test_bad_attributes_are_refused_with_the_cause(manifest, labelled, fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    for call, cause in [
        (lambda: gallery.ingest(manifest, attributes=["province"]), "no 'province' column"),
        (lambda: gallery.ingest(labelled / "000_1.png", attributes=["region"]), "is no table"),
        (lambda: gallery.enrol("a", fingers[0][0], attributes={"": "x"}), "1 to 64 characters"),
        (lambda: gallery.enrol("a", fingers[0][0], attributes={"note": "x" * 300}), "over 256 characters"),
        (lambda: gallery.enrol("a", fingers[0][0], attributes={"a": 1, "A": 2}), "given twice"),
        (lambda: gallery.enrol("a", fingers[0][0], attributes=dict.fromkeys(map(str, range(33)), 1)), "at most 32"),
    ]:
        with pytest.raises(RidgelineError, match=cause):
            call()
    assert not (tmp_path / "gallery").exists()
