import shutil
import sqlite3
from contextlib import closing

import pytest

from ridgeline import Gallery, RefusedError, RidgelineError
from ridgeline.ledger.entries import own_user


@pytest.fixture(scope="module")
def path(labelled, tmp_path_factory):
    gallery = Gallery(path := tmp_path_factory.mktemp("audited") / "gallery", actor="desk 1")
    gallery.ingest(labelled / "000_1.png")
    gallery.enrol("a", labelled / "001_1.png")
    with pytest.raises(RefusedError):
        gallery.enrol("b", labelled / "001_2.png")
    gallery.identify(labelled / "001_2.png")
    gallery.verify("a", labelled / "002_2.png")
    gallery.images("a")
    Gallery(path).delete("a", reason="a test")
    gallery.verify_audit()
    return path


def tampered(path, tmp_path, statement):
    copy = shutil.copytree(path, tmp_path / "copy", ignore=shutil.ignore_patterns("logs"))
    with closing(sqlite3.connect(copy / "ledger" / "ledger.sqlite")) as database:
        database.executescript(statement)
    return Gallery(copy)


def test_it_says_who_did_what_to_whom_in_order(path):
    entries = list(Gallery(path).audit())[:7]
    assert [(each.action, each.subjects) for each in entries] == [
        ("ingest", ("000_1",)),
        ("enrol", ("a",)),
        ("refuse", ("b", "a")),
        ("identify", ("a",)),
        ("verify", ("a",)),
        ("view_image", ("a",)),
        ("delete", ("a",)),
    ]
    assert [each.actor for each in entries] == [f"desk 1 ({own_user()})"] * 6 + [own_user()]
    assert (entries[4].detail["status"], entries[6].reason, entries[0].interface) == ("no_match", "a test", "python")
    assert [each.entry for each in Gallery(path).audit("b")] == [3]
    assert [each.entry for each in Gallery(path).audit("a", own_user())] == [7]
    assert Gallery(path).verify_audit(entries[3].seal).intact


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE audit SET actor = 'other' WHERE entry = 2", "entry 2 has been changed"),
        ("UPDATE audit SET reason = NULL", "entry 7 has been changed"),
        ("DELETE FROM audit WHERE entry = 4", "between 3 and 5"),
        ("DELETE FROM audit WHERE entry > 6", "after 6 are missing"),
        ("DELETE FROM mentions WHERE entry = 3 AND place = 0", "entry 3 has been changed"),
        ("UPDATE texts SET content = substr(content, 1, 16) || 'z' WHERE text = 2", "text 2"),
        ("UPDATE texts SET mark = x'01' WHERE text = 2", "text 2"),
        ("UPDATE texts SET mark = NULL WHERE text = 2", "entry 2 has been changed"),
        ("UPDATE texts SET content = zeroblob(17) WHERE text = 2", "no erasure accounts"),
    ],
)
def test_tampering_shows(path, tmp_path, statement, cause):
    gallery = tampered(path, tmp_path, statement)
    assert cause in gallery.verify_audit().problems[0] and cause in gallery.check().damage[0].problem


def test_an_audit_that_is_cut_short_with_care_or_removed_shows_too(path, labelled, tmp_path):
    seal = Gallery(path).verify_audit().seal
    cut = (
        "DELETE FROM audit WHERE entry > 6; UPDATE head SET entry = 6, seal = (SELECT seal FROM audit WHERE entry = 6)"
    )
    gallery = tampered(path, tmp_path, f"{cut}; DELETE FROM mentions WHERE entry > 6")
    first, second = gallery.verify_audit(seal).problems
    assert "given seal" in first and "latest changes" in second
    shutil.rmtree(tmp_path / "copy" / "ledger")
    gallery.enrol("c", labelled / "003_1.png")
    assert "before entry 1" in gallery.verify_audit().problems[0] and gallery.check().sound


def test_tokens_are_stored_hashed_and_their_names_are_not_used_twice(copied, on_disk):
    gallery = Gallery(copied)
    made = gallery.add_token("desk-1", "view", "search")
    assert made.rights == ("search", "view") and not on_disk(copied / "ledger", made.token.encode())
    assert gallery.revoke_token("desk-1").revoked_at and gallery.tokens()[0].revoked_at
    for given, cause in [
        (("desk-1", "view"), "has been"),
        (("x", "all"), "rights"),
        (("x",), "rights"),
        (("a b", "view"), "name"),
    ]:
        with pytest.raises(RidgelineError, match=cause):
            gallery.add_token(*given)
    assert [each.action for each in gallery.audit()][-2:] == ["add_token", "revoke_token"]
