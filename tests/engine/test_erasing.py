import shutil
import unicodedata

import pyarrow.parquet as pq
import pytest
from pydantic_core import to_json

from ridgeline import Gallery, RidgelineError
from ridgeline.errors import ConflictError
from ridgeline.logs.reading import Logs
from ridgeline.operations import erasing
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.registry import Action

PERSON, ALIAS, REASON = "Zoë (1984+7)", "ID-55443322", "shown by her passport"


def traces(path, *secrets):
    """The files that have any of these, also once they are decompressed."""
    found = set()
    for file in (each for each in path.rglob("*") if each.is_file() and "models" not in each.parts):
        logged = (
            str(pq.read_table(file).to_pylist()).encode() if "logs" in file.parts and file.suffix == ".parquet" else b""
        )
        for secret in (each.encode() if isinstance(each, str) else each[len(each) // 2 :][:64] for each in secrets):
            found |= {file.name} if secret in file.read_bytes() + logged else set()
    return found


@pytest.fixture(params=[1, 4], ids=["whole", "divided"])
def gallery(request, copied, labelled, tmp_path):
    """PERSON has been searched for, rejected, in cases, and merged with ALIAS.

    `before` is a backup from before that merge.
    """
    (gallery := Gallery(copied)).divide(request.param)
    gallery.delete("007")
    shutil.copy(labelled / "007_2.png", scan := tmp_path / f"{ALIAS}_left.png")
    gallery.enrol(PERSON, {2: labelled / "007_1.png", 3: b"text"})
    gallery.enrol(ALIAS, {2: scan}, on_duplicate="allow")
    gallery.backup(tmp_path / "before")
    gallery.decide(1, same=True, keep=PERSON, reason=REASON)
    gallery.enrol(PERSON, {7: labelled / "008_2.png"}, on_duplicate="allow")
    assert gallery.identify(scan).subject == PERSON and gallery.identify(labelled / "009_2.png").subject == "009"
    return gallery


def test_nothing_of_an_erased_person_is_left_and_the_audit_keeps_the_facts(gallery, copied, labelled):
    secrets = PERSON, ALIAS, REASON, (labelled / "007_1.png").read_bytes(), (labelled / "007_2.png").read_bytes()
    before = [(each.entry, each.action) for each in gallery.audit()]
    assert all(traces(copied, each) for each in secrets)
    with pytest.raises(ConflictError, match="merged into"):
        gallery.erase(ALIAS)
    receipt = gallery.erase(unicodedata.normalize("NFD", PERSON))
    assert (receipt.prints, receipt.cases, receipt.found) == (3, 2, True) and receipt.log_rows >= 2
    assert not traces(copied, *secrets) and gallery.erasures() == [receipt]
    after = list(gallery.audit())
    assert [(each.entry, each.action) for each in after[: len(before)]] == before
    assert (after[-1].action, after[-1].detail["receipt"], after[-2].subjects) == ("erase", receipt.receipt, (None,))
    assert (None, "008") in [each.subjects for each in after] and gallery.cases() == []
    assert gallery.verify_audit().intact and gallery.check().sound
    assert [row["best_subject"] for row in Logs(copied / "logs").query("FROM searches ORDER BY 2")] == [
        "[erased]",
        "009",
    ]
    assert not gallery.erase(PERSON).found and gallery.enrol(PERSON, labelled / "007_1.png")


def test_an_erasure_is_applied_again_to_a_restored_backup(gallery, copied, labelled, tmp_path):
    (tmp_path / "receipts").write_bytes(to_json(gallery.erase(PERSON)) + b"\n")
    restored = Gallery(tmp_path / "before")
    assert ALIAS not in (tmp_path / "receipts").read_text() and restored.prints(ALIAS)
    assert [each.prints for each in restored.erase_again(tmp_path / "receipts")] == [2]
    assert not traces(tmp_path / "before", PERSON, ALIAS) and restored.info().subjects == 49
    restored.enrol(PERSON, labelled / "007_1.png")
    assert restored.erase_again(copied) == [] and restored.prints(PERSON) and restored.verify_audit().intact
    Gallery(tmp_path / "other").enrol(PERSON, labelled / "007_1.png")
    with pytest.raises(RidgelineError, match="another gallery"):
        Gallery(tmp_path / "other").erase_again(copied)


def test_a_merged_id_that_someone_else_now_has_is_left_alone(gallery, labelled, fingers):
    gallery.enrol(ALIAS, fingers[55][0])
    gallery.erase(PERSON)
    assert gallery.identify(fingers[55][1]).subject == ALIAS


def test_an_id_among_thousands_leaves_no_copy_in_the_ledger(copied):
    names, opened = [f"<{n * 7919 % 5003:04d}>" + "x" * (n % 90) for n in range(5000)], OpenGallery(copied)
    for start in range(0, 5000, 100):
        opened.record(Action.VIEW, names[start : start + 100])
    erasing.erase(opened, gone := names[:40] + names[::97])
    assert not traces(copied / "ledger", *(each[:6] for each in gone)) and traces(copied / "ledger", names[41])
