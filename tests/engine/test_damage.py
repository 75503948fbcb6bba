import json

import pytest

from ridgeline import Gallery, GalleryError

HARMS = ["missing", "cut short", "zeroed", "one bit"]


def harm(folder, name, how):
    path = next(folder.rglob(name))
    data = bytearray(path.read_bytes())
    path.unlink()
    quarter = len(data) // 4
    if how == "one bit":
        data[40 if name.endswith(".parquet") and len(data) < 20_000 else 2 * quarter] ^= 1
    else:
        data[quarter : 3 * quarter if how == "zeroed" else None] = bytes(2 * quarter if how == "zeroed" else 0)
    if how != "missing":
        path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", ["whorl.faiss", "templates.arrow", "records.arrow", "scorer.onnx", "checksums.json"])
@pytest.mark.parametrize("how", HARMS[:3])
def test_damage_is_an_error_not_a_no_match(copied, fingers, name, how):
    harm(copied, name, how)
    with pytest.raises(GalleryError, match="damaged"):
        Gallery(copied).identify(fingers[55][1])


@pytest.mark.parametrize("name", ["templates.arrow", "records.arrow", "images-*.parquet", "deleted-*.parquet"])
@pytest.mark.parametrize("how", HARMS)
def test_check_names_the_damaged_file(copied, name, how):
    Gallery(copied).delete("000")
    path = harm(copied, name, how)
    report = Gallery(copied).check()
    assert not report.sound and [str(path) in each.problem for each in report.damage] == [True]


@pytest.mark.parametrize("how", HARMS)
def test_check_names_a_damaged_description_of_the_model(copied, fingers, how):
    harm(copied, "model.json", how)
    assert ["damaged" in each.problem for each in Gallery(copied).check().damage] == [True]
    with pytest.raises(GalleryError, match="damaged"):
        Gallery(copied).identify(fingers[0][1])


@pytest.mark.parametrize("how", HARMS)
def test_check_rebuilds_an_index_to_the_byte(copied, fingers, how):
    sound = next(copied.rglob("whorl.faiss")).read_bytes()
    path, gallery = harm(copied, "whorl.faiss", how), Gallery(copied)
    report = gallery.check()
    assert report.sound and [each.file for each in report.damage] == [str(path)]
    assert path.read_bytes() == sound and not gallery.check().damage
    assert gallery.identify(fingers[4][1]).subject == "004"


def test_a_damaged_template_is_named_and_extracted_again_from_its_image(copied, fingers):
    harm(copied, "templates.arrow", "one bit")
    [damage] = Gallery(copied).check().damage
    [subject] = damage.subjects
    with pytest.raises(GalleryError, match="damaged in row"):
        Gallery(copied).identify(fingers[int(subject)][1])
    assert Gallery(copied).migrate(again=True).migrated
    assert Gallery(copied).identify(fingers[int(subject)][1]).subject == subject


def test_a_manifest_that_lost_a_segment_is_not_believed(copied):
    manifest = json.loads((copied / "manifest.json").read_text())
    (copied / "manifest.json").write_text(json.dumps(manifest | {"segments": []}))
    with pytest.raises(GalleryError, match="checksum is wrong"):
        Gallery(copied)


def test_a_merge_does_not_pass_damage_off_as_sound(copied):
    Gallery(copied).delete("000")
    harm(copied, "whorl.faiss", "one bit")
    with pytest.raises(GalleryError, match=r"whorl\.faiss"):
        Gallery(copied).compact()


def test_templates_that_are_cut_short_while_they_are_open_are_an_error(copied, fingers):
    gallery = Gallery(copied)
    assert gallery.identify(fingers[4][1]).subject == "004"
    next(copied.rglob("templates.arrow")).write_bytes(b"")
    with pytest.raises(GalleryError, match="damaged"):
        gallery.identify(fingers[4][1])


def test_records_that_are_overwritten_while_they_are_open_name_nobody_else(copied, fingers):
    gallery, path = Gallery(copied), next(copied.rglob("records.arrow"))
    assert gallery.identify(fingers[4][1]).subject == "004"
    path.write_bytes(path.read_bytes().replace(b"003004005", b"003999005"))
    with pytest.raises(GalleryError, match="column subject is wrong"):
        gallery.identify(fingers[4][1])


def test_an_index_that_is_overwritten_while_it_is_open_is_an_error_until_it_is_rebuilt(copied, fingers):
    gallery, path = Gallery(copied), next(copied.rglob("whorl.faiss"))
    assert gallery.identify(fingers[4][1]).subject == "004"
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(GalleryError, match="damaged"):
        gallery.identify(fingers[4][1])
    assert Gallery(copied).check().sound and gallery.identify(fingers[4][1]).subject == "004"
