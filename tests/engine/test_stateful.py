"""Any sequence of operations, beside a dictionary that says what the gallery should hold."""

import shutil

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from ridgeline import Gallery, RefusedError
from ridgeline.gallery import copying, merging
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.logs.writing import RunLog
from ridgeline.search import router

CHANGES = {"ingest", "enrol", "delete", "delete_prints", "change_position", "move", "merge"}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_gallery_behaves_like_a_dictionary(labelled, on_disk, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(router, "WITHOUT_INDEX", 0)
    monkeypatch.setattr(merging, "MANY", 3)
    monkeypatch.setattr(
        RunLog, "_write", lambda *_: None
    )  # Its thread would write into a folder that is being removed.
    monkeypatch.setattr(copying, "FEW_IMAGES", 2)
    monkeypatch.setattr("ridgeline.operations.erasing.DELAY_SECONDS", 0)
    subjects, numbers = st.sampled_from(["007", "7", "Zoë", "=1+1"]), st.integers(0, 4)
    images = [(labelled / f"{n:03d}_1.png").read_bytes() for n in range(5)]

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.path = tmp_path_factory.mktemp("machine") / "gallery"
            GalleryFolder(self.path).create(None)
            self.gallery, self.held, self.told, self.read = Gallery(self.path), {}, {}, 0

        @rule(rows=st.lists(st.tuples(subjects, st.sampled_from([0, 2]), numbers), min_size=1, max_size=3))
        def ingest(self, rows):
            lines = (f"{labelled}/{n:03d}_1.png,{subject},{finger}\n" for subject, finger, n in rows)
            (manifest := self.path.with_name("rows.csv")).write_bytes(f"path,subject,finger\n{''.join(lines)}".encode())
            new = {row for row in rows if row[1:] not in self.held.get(row[0], ())}
            report = self.gallery.ingest(manifest)
            assert (report.enrolled, report.already_enrolled) == (len(new), len(rows) - len(new))
            for subject, finger, n in new:
                self.held.setdefault(subject, set()).add((finger, n))

        @rule(subject=subjects)
        def delete(self, subject):
            assert self.gallery.delete(subject) == len(self.held.pop(subject, ()))

        @rule(subject=subjects, n=numbers, allow=st.booleans())
        def enrol(self, subject, n, allow):
            apart = {e for case in self.gallery.cases("different", subject) for e in case.subjects}
            others = self.owners(n) - {subject} if (0, n) not in self.held.get(subject, ()) else set()
            try:
                self.gallery.enrol(subject, images[n], on_duplicate="allow" if allow else "refuse")
            except RefusedError as error:
                assert not allow and others - apart <= {each.subject for each in error.candidates} <= others != set()
                return
            raised = {e for case in self.gallery.cases("open", subject) for e in case.subjects}
            assert others - apart <= (raised if allow else set())
            self.held.setdefault(subject, set()).add((0, n))

        def owners(self, n):
            return {subject for subject, prints in self.held.items() if n in {each for _, each in prints}}

        def stored(self, subject):
            """Each print, with what the dictionary calls it."""
            pairs = zip(self.gallery.prints(subject), self.gallery.images(subject), strict=True)
            return [(each, (each.finger, images.index(image))) for each, image in pairs]

        def shift(self, subject, leaving, to=None, arriving=()):
            self.held[subject] -= set(leaving)
            self.held.setdefault(to, set()).update(arriving)
            self.held = {name: prints for name, prints in self.held.items() if prints}

        @precondition(lambda self: self.held)
        @rule(data=st.data(), how=st.sampled_from(["position", "print", "encounter", "move", "merge"]), to=subjects)
        def correct(self, data, how, to):
            subject = data.draw(st.sampled_from(sorted(self.held)))
            chosen, (finger, n) = (stored := self.stored(subject))[data.draw(numbers) % len(stored)]
            encounter = [name for each, name in stored if each.encounter == chosen.encounter]
            if how == "position":
                self.gallery.change_position(subject, chosen.print_id, 2 - finger)
                self.shift(subject, [(finger, n)], subject, [(2 - finger, n)])
            elif how == "print":
                assert self.gallery.delete(subject, print_id=chosen.print_id) == 1
                self.shift(subject, [(finger, n)])
            elif how == "encounter":
                assert self.gallery.delete(subject, encounter=chosen.encounter) == len(encounter)
                self.shift(subject, encounter)
            elif how == "move" and to != subject:
                self.gallery.move(subject, chosen.encounter, to)
                self.shift(subject, encounter, to, encounter)
            elif to != subject and to in self.held:
                self.gallery.merge(to, subject)
                self.held[to] |= self.held.pop(subject)

        @rule(same=st.booleans())
        def dedup_and_decide(self, same):
            self.gallery.dedup()
            for case in self.gallery.cases("open")[:1]:
                keep, *other = case.subjects
                self.gallery.decide(case.case, same=same, keep=keep if same else None)
                if same and other:
                    self.held[keep] |= self.held.pop(other[0])
                assert case.subjects not in [each.subjects for each in self.gallery.dedup()]

        @precondition(lambda self: self.held)
        @rule(data=st.data())
        def erase(self, data):
            subject = data.draw(st.sampled_from(sorted(self.held)))
            assert self.gallery.erase(subject).prints == len(self.held.pop(subject))
            assert not self.gallery.cases(subject=subject) and not list(self.gallery.audit(subject))
            self.told.pop(subject)

        @rule()
        def restore_a_backup(self):
            self.gallery.backup(copy := self.path.with_name("backup"))
            shutil.rmtree(self.path)
            self.gallery = Gallery(copy.rename(self.path))

        @rule()
        def compact(self):
            self.gallery.compact()
            kept = {n for prints in self.held.values() for _, n in prints}
            assert {n for n, image in enumerate(images) if on_disk(self.path / "segments", image)} == kept

        @rule()
        def divide(self):
            self.gallery.divide(min(2 * self.gallery.info().partitions, 4))

        @rule()
        def reopen(self):
            self.gallery = Gallery(self.path)
            assert not Gallery(self.path).check().damage

        @rule(n=numbers)
        def search(self, n):
            found = self.gallery.identify(labelled / f"{n:03d}_2.png", all_classes=True)
            assert {each.subject for each in found.candidates if each.match} == self.owners(n)

        @invariant()
        def holds_the_same(self):
            info, fingers = self.gallery.info(), {(s, f) for s, prints in self.held.items() for f, _ in prints}
            counts = len(self.held), len(fingers), sum(map(len, self.held.values()))
            assert (info.subjects, info.fingers, info.prints) == counts
            for subject, prints in self.held.items():
                assert sorted(name for _, name in self.stored(subject)) == sorted(prints)

        @invariant()
        def every_change_is_in_the_audit_and_no_open_case_is_of_the_departed(self):
            entries = list(self.gallery.audit(after=self.read))
            named = {subject for each in entries if each.action in CHANGES for subject in each.subjects}
            assert {each for each in {*self.held, *self.told} if self.held.get(each) != self.told.get(each)} <= named
            self.told = {subject: set(prints) for subject, prints in self.held.items()}
            self.read = entries[-1].entry if entries else self.read
            assert {subject for case in self.gallery.cases("open") for subject in case.subjects} <= set(self.held)
            assert self.gallery.verify_audit().intact

    seeded = settings(max_examples=12, stateful_step_count=35, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(Machine, settings=seeded)
