import pytest

from ridgeline import Gallery, RefusedError, RidgelineError
from ridgeline.errors import ConflictError, NotFoundError


@pytest.fixture
def gallery(copied, fingers):
    """Case 1 is of 005 and 'again'."""
    Gallery(copied).enrol("again", fingers[5][1], on_duplicate="allow")
    return Gallery(copied, actor="judge")


def states(gallery):
    return [(each.subjects, each.state) for each in gallery.cases()]


def test_same_merges_and_is_recorded_with_its_reason(gallery, fingers):
    [pair] = gallery.case(1).pairs
    assert (pair.subject, pair.other_subject, pair.score) == ("005", "again", gallery.cases()[0].score)
    for wrong in ({"same": True}, {"same": True, "keep": "006"}, {"same": False, "keep": "005"}):
        with pytest.raises(RidgelineError, match="keep"):
            gallery.decide(1, **wrong)
    done = gallery.decide(1, same=True, keep="again", reason="one birth record")
    assert (done.state, done.reason, done.subjects) == ("same", "one birth record", ("005", "again"))
    assert done.decided_by.startswith("judge") and (len(gallery.prints("again")), gallery.prints("005")) == (2, [])
    assert [each.action for each in gallery.audit("005") if each.reason == "one birth record"] == ["merge", "decide"]
    with pytest.raises(ConflictError, match="closed as 'same' by judge"):
        gallery.decide(1, same=False)
    for number in (2, 0, 2**70):
        with pytest.raises(NotFoundError):
            gallery.decide(number, same=False)


def test_different_is_never_raised_again_even_under_a_merged_id(gallery, fingers):
    assert [each.case for each in gallery.dedup()] == [1]
    gallery.decide(1, same=False, reason="twins")
    assert gallery.dedup() == [] and gallery.enrol("again", [fingers[5][1] ^ 1]).cases == ()
    gallery.merge("006", "again")
    assert gallery.dedup() == [] and states(gallery) == [(("005", "006"), "different")]


def test_a_decision_does_not_bind_the_next_holder_of_an_id(gallery, fingers):
    gallery.decide(1, same=False)
    gallery.delete("again")
    with pytest.raises(RefusedError):
        gallery.enrol("again", fingers[5][1])


def test_cases_follow_merges_and_lapse_with_deletions(gallery, fingers):
    gallery.enrol("third", fingers[5][1] ^ 1, on_duplicate="allow")
    assert len(gallery.cases("open")) == 3
    gallery.merge("005", "again")
    assert sorted(states(gallery)) == [
        (("005", "again"), "same"),
        (("005", "third"), "open"),
        (("again", "third"), "lapsed"),
    ]
    gallery.delete("third")
    assert gallery.cases("open") == [] and len(gallery.cases(subject="third")) == 2


def test_dedup_opens_each_case_once_also_for_a_subject_whose_own_prints_disagree(labelled, tmp_path):
    rows = [("000_1", "a", 2), ("000_2", "b", 2), ("001_1", "mixed", 2), ("001_2", "mixed", 2), ("002_1", "mixed", 2)]
    rows += [("003_1", "sound", 2), ("003_2", "sound", 2), ("004_1", "sound", 3)]
    lines = "".join(f"{labelled}/{name}.png,{subject},{finger}\n" for name, subject, finger in rows)
    (tmp_path / "a.csv").write_text(f"path,subject,finger\n{lines}")
    (gallery := Gallery(tmp_path / "gallery")).ingest(tmp_path / "a.csv")
    for _ in range(2):
        gallery.dedup()
        assert [(e.kind, e.subjects) for e in gallery.cases()] == [
            ("duplicate", ("a", "b")),
            ("own_prints", ("mixed",)),
        ]
    assert gallery.case(2).pairs[0].score < 25
    gallery.decide(2, same=True)
    gallery.dedup()
    assert len(gallery.cases()) == 2


def test_a_group_is_not_merged_by_one_decision(copied, fingers, enrol_copies):
    gallery = enrol_copies(copied, fingers[55][0], [f"id {n}" for n in range(20)])
    [group] = gallery.dedup()
    with pytest.raises(RidgelineError, match="20 subjects"):
        gallery.decide(group.case, same=True, keep="id 0")
    gallery.erase("id 3")
    assert len(gallery.decide(group.case, same=False).subjects) == 19 and gallery.dedup() == []
