import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

from ridgeline import Gallery, GalleryError, UnreadableError, UnusableError
from ridgeline.inputs.images import encode


@pytest.fixture
def empty(tmp_path):
    return Gallery(tmp_path / "gallery")


def test_paths_bytes_and_arrays_enrol_and_identify_alike(empty, fingers, labelled):
    empty.enrol("007", labelled / "000_1.png")
    forms = (str(labelled / "000_2.png"), (labelled / "000_2.png").read_bytes(), fingers[0][1])
    assert len({(found.subject, found.candidates[0].score) for found in map(empty.identify, forms)}) == 1
    assert empty.identify(forms[0]).subject == "007"
    assert empty.images("007") == [(labelled / "000_1.png").read_bytes()]


def test_images_come_back_as_received_from_anywhere_in_a_segment(gallery, labelled):
    assert all(gallery.images(f"{n:03d}") == [(labelled / f"{n:03d}_1.png").read_bytes()] for n in (0, 17, 49))


def test_enrolling_a_print_again_adds_nothing(empty, labelled):
    path = labelled / "000_1.png"
    assert empty.ingest(path, path).counts() == {"enrolled": 1, "already_enrolled": 1, "rejected": 0}
    assert empty.ingest(path).counts() == {"enrolled": 0, "already_enrolled": 1, "rejected": 0}
    assert (empty.info().prints, empty.info().segments) == (1, 1)


def test_a_gallery_inside_the_source_folder_is_not_read_as_prints(empty, fingers, tmp_path):
    (tmp_path / "a.png").write_bytes(encode(fingers[0][0]))
    assert (empty.ingest(tmp_path).enrolled, empty.ingest(tmp_path).already_enrolled) == (1, 1)


def test_a_new_stated_dpi_replaces_the_record(empty, labelled, fingers):
    empty.ingest(labelled / "enrol.csv")
    enlarged = cv2.resize(fingers[55][0], None, fx=1.3, fy=1.3, interpolation=cv2.INTER_CUBIC)
    empty.enrol("a", enlarged, dpi=500)
    assert empty.enrol("a", enlarged, dpi=650)
    assert not empty.enrol("a", enlarged)
    assert empty.info().prints == 51
    assert [each.dpi for each in empty.prints("a")] == [650] and empty.identify(fingers[55][1]).subject == "a"


def test_files_that_share_a_name_are_not_made_one_person(empty, fingers, tmp_path):
    for n, name in enumerate("abc"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "thumb.png").write_bytes(encode(fingers[n][0]))
    together, later = empty.ingest(tmp_path / "a", tmp_path / "b"), empty.ingest(tmp_path / "c")
    assert (together.enrolled, together.rejected, later.rejected, empty.info().prints) == (1, 1, 1, 1)
    assert "same name in another folder" in later.rejections[0].reason
    assert [each.status for each in empty.identify_all(tmp_path / "a", tmp_path / "b")] == ["match", "no_match"]


def test_writers_at_once_lose_and_double_nothing(tmp_path, labelled):
    def ingest(name):
        return Gallery(tmp_path / "gallery").ingest(labelled / name).enrolled

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(ingest, ("enrol.csv", "probe.csv", "all.csv"))) == 100
    info = Gallery(tmp_path / "gallery").info()
    assert (info.subjects, info.fingers, info.prints) == (50, 50, 100)


def test_an_open_gallery_sees_what_another_enrols(empty, tmp_path, fingers):
    empty.enrol("a", fingers[0][0])
    assert empty.identify(fingers[1][1]).subject is None
    Gallery(tmp_path / "gallery").enrol("b", fingers[1][0])
    assert empty.identify(fingers[1][1]).subject == "b"


def test_a_bad_print_raises_when_enrolled_alone(empty, fingers):
    with pytest.raises(UnreadableError, match="not an image"):
        empty.enrol("a", b"text")
    with pytest.raises(UnusableError, match="blank"):
        empty.enrol("a", fingers[0][0] * 0)
    assert empty.identify(fingers[0][0]).reason == "the gallery is empty"


def test_a_gallery_is_private_to_its_owner(gallery_path):
    assert gallery_path.stat().st_mode & 0o077 == 0


def test_a_mistyped_gallery_is_an_error_not_a_no_match(empty, fingers):
    with pytest.raises(GalleryError, match="not a gallery"):
        empty.identify(fingers[0][0])


def test_a_folder_of_other_files_is_not_made_a_gallery(labelled, fingers):
    with pytest.raises(GalleryError, match="holds other files"):
        Gallery(labelled).enrol("a", fingers[0][0])


def test_a_gallery_from_a_newer_release_is_refused(gallery_path, tmp_path):
    manifest = shutil.copytree(gallery_path, tmp_path / "copy") / "manifest.json"
    manifest.write_text(json.dumps({"format": 99}))
    with pytest.raises(GalleryError, match="newer Ridgeline"):
        Gallery(tmp_path / "copy")
