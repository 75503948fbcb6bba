"""Timing the Python API. Calls that go through a whole gallery are timed as commands."""

from pathlib import Path

import ridgeline
from ridgeline_bench.timings.clock import Clock, rounds
from ridgeline_bench.timings.samples import Samples


def on_files(clock: Clock, samples: Samples) -> None:
    for number in rounds():
        clock.call("2 prints", ridgeline.verify, *samples.pairs[number])
        clock.call("1 print", ridgeline.classify, samples.ten[number])


def on_gallery(clock: Clock, samples: Samples, path: Path) -> None:
    gallery, timed = ridgeline.Gallery(path), clock.call
    for _ in rounds():
        for name, images in samples.probes.items():
            timed(name, gallery.identify, images)
    for number in rounds():
        (first, second), (person, a, b, c) = samples.pairs[number], (f"{each}{number}" for each in "pabc")
        timed("3 slaps", gallery.enrol, person, samples.kits[number], attributes={"list": "a"})
        timed("1 print, where a few", gallery.identify, first, where={"list": "a"})
        timed("1 print", gallery.enrol, a, first, encounter="first")
        timed("1 print", gallery.verify, a, second)
        timed("1 print", gallery.identify_subject, a)
        timed("1 print, a duplicate", gallery.enrol, b, second, encounter="second", on_duplicate="allow")
        [case] = timed("", gallery.cases, subject=b)
        timed("", gallery.case, case.case)
        timed("", gallery.decide, case.case, same=False)
        [stored] = timed("", gallery.prints, a)
        timed("", gallery.images, a)
        timed("", gallery.change_position, a, stored.print_id, 2)
        timed("", gallery.move, b, "second", c)
        timed("", gallery.merge, a, c)
        timed("1 subject", gallery.export, samples.new_path(), a)
        with clock.timing("audit", "1 subject"):
            list(gallery.audit(a))
        with clock.timing("subjects", "the first"):
            next(gallery.subjects())
        timed("", gallery.add_token, a, "search")
        timed("", gallery.revoke_token, a)
        for call in (gallery.tokens, gallery.verify_audit, gallery.erasures, gallery.info):
            timed("", call)
        timed("1 subject", gallery.delete, a)
        timed("a new subject", gallery.erase, person)
