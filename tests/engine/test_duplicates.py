import pytest

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.search import router
from ridgeline.search.duplicates import find_duplicates
from ridgeline.search.fusion import threshold


def pairs(path, **options):
    return sorted(each.subjects for each in find_duplicates(GalleryView(GalleryFolder(path)), 0.1, "normal", **options))


def test_each_pair_is_listed_once_at_a_threshold_for_all_the_searches(copied, fingers):
    gallery = Gallery(copied)
    gallery.enrol("003", fingers[3][1])
    assert pairs(copied) == []
    for n in (5, 16):
        gallery.enrol(f"again {n}", fingers[n][1], finger=7)
    found = find_duplicates(GalleryView(GalleryFolder(copied)), 0.1, "normal")
    assert sorted(each.subjects for each in found) == [("005", "again 5"), ("016", "again 16")]
    assert found[0].score > found[1].score > found[1].threshold == threshold(0.1 / 52, 52)


def test_a_person_with_many_ids_has_every_pair_listed(copied, fingers):
    for n in range(12):
        Gallery(copied).enrol(f"alias {n}", fingers[5][1])
    assert len(pairs(copied)) == 13 * 12 // 2


def test_a_stopped_run_goes_on_in_a_gallery_that_has_changed(copied, fingers, monkeypatch):
    gallery, searched, search = Gallery(copied), [], router.search_enrolled
    monkeypatch.setattr(router, "search_enrolled", lambda *given: (searched.append(given[1]), search(*given))[1])
    for n in (5, 16):
        gallery.enrol(f"again {n}", fingers[n][1])

    def stop(done):
        if len(searched) == 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pairs(copied, share_size=10, advance=stop)
    gallery.delete("again 5")
    gallery.enrol("again 20", fingers[20][1])
    gallery.compact()
    assert pairs(copied) == [("016", "again 16"), ("020", "again 20")]
    assert len(searched) == len(set(searched)) >= 52
