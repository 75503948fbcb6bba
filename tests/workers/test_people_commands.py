"""People as three slaps, with attributes, through the command line and the service."""

import io
import shutil

import pytest
from PIL import Image

from ridgeline import Gallery
from ridgeline.logs.reading import Logs


def test_a_generated_set_of_slaps_is_packed_enrolled_searched_and_evaluated(command, tmp_path):
    assert command("generate", "made", "--slaps", "--subjects", 3, "--seed", 3, "--json").lines[0]["prints"] == 18
    assert command("pack", "shards", "made/enrol.csv", "--attribute", "kit=A 1").status == 0
    ran = command("ingest", "gallery", "shards", "--attribute", "kit", "--json")
    assert (ran.status, ran.lines[0]["enrolled"], ran.lines[0]["subjects"]) == (0, 30, 3), ran.err
    prints = command("info", "gallery", "g3-0000001", "--json").lines
    assert [(each["finger"], len(each["box"]), each["attributes"]) for each in prints] == [
        (n, 4, {"kit": "A 1"}) for n in range(1, 11)
    ]
    assert "kit=A 1" in command("info", "gallery", "g3-0000001").out
    found = command("identify", "gallery", "made/probe.csv", "--where", "kit=A 1", "--json").lines
    assert [(each["status"], each["candidates"][0]["subject"]) for each in found] == [
        ("match", each["probe"]) for each in found
    ]
    assert "KEY=VALUE" in command("identify", "gallery", "made/probe.csv", "--where", "kit").err
    assert command("inspect", "made/images/g3-0000001_13_1.png").out.count(".inspect.png") == 4

    [by_finger] = command("evaluate", "made/manifest.csv", "--json").lines
    [by_person] = command("evaluate", "made/manifest.csv", "--by-person", "--positions", "--json").lines
    assert (by_finger["probes"], by_finger["genuine_pairs"], by_person["probes"], by_person["matched"]) == (
        30,
        30,
        3,
        1,
    )
    lines = (tmp_path / "made" / "enrol.csv").read_text().splitlines()
    (tmp_path / "made" / "two.csv").write_text("\n".join(lines[:7]))
    [apart] = command("evaluate", "made/two.csv", "--probes", "made/probe.csv", "--by-person", "--json").lines
    assert (apart["probes"], apart["stranger_probes"], apart["matched"], apart["observed_fpir"]) == (3, 1, 1, 0)
    assert (apart["genuine_pairs"], apart["impostor_pairs"]) == (20, 580)


def test_an_inconsistent_person_is_enrolled_reported_and_logged(command, labelled, tmp_path):
    (tmp_path / "a.csv").write_text(
        f"path,subject,finger\n{labelled}/000_1.png,a,2\n{labelled}/000_2.png,a,left ring\n"
    )
    ran = command("ingest", "gallery", "a.csv")
    assert ran.status == 1 and "inconsistent a: one finger is given for two positions: the right index" in ran.err
    assert Logs(tmp_path / "gallery" / "logs").query("SELECT subject, kind FROM inconsistencies") == [
        {"subject": "a", "kind": "repeated_finger"}
    ]
    ran = command("identify", "gallery", "a.csv")
    assert ran.status == 1 and "left ring" in ran.out


def test_a_real_card_ingests_cleanly_and_its_slaps_find_its_rolled_prints(command, real_data):
    ran = command("ingest", "gallery", real_data / "formats" / "type-4-tpcard.an2", "--json")
    assert (ran.status, ran.lines[0]["enrolled"]) == (0, 20), ran.err
    [found] = command("identify", "gallery", real_data / "formats" / "type-14-amp-nqm-utf8.an2", "--json").lines
    assert (found["status"], found["candidates"][0]["agree"]) == ("match", 9)
    assert command("ingest", "gallery", real_data / "formats" / "type-14-amp-nqm-utf8.an2").status == 0
    assert command("migrate", "gallery", "--again", "--json").lines[0]["prints"] == 29


@pytest.mark.parametrize("workers", [1, 2])
def test_the_service_takes_slaps_and_attributes(serving, gallery_path, kit, workers, tmp_path):
    def files(person, impression):
        return [("image", (f"{position}.png", image)) for position, image in kit(person, impression).items()]

    path = shutil.copytree(gallery_path, tmp_path / "gallery", ignore=shutil.ignore_patterns("logs"))
    with serving("serve", path, "--workers", workers) as client:
        fields = {"finger": ["right slap", "14", "thumbs"], "attribute": ["region=North", "note=a=b"], "encounter": "e"}
        done = client.post("/v1/subjects/a/prints", data=fields, files=files(0, 1)).json()
        assert (done["enrolled"], done["rejections"], done["inconsistencies"]) == (10, [], [])
        held = client.get("/v1/subjects/a").json()["prints"][2]
        assert (held["finger"], held["encounter"], held["attributes"]) == (3, "e", {"region": "North", "note": "a=b"})
        assert client.get(f"/v1/subjects/a/prints/{held['print_id']}").content == kit(0, 1)[13]
        picture = client.post(f"/v1/subjects/a/prints/{held['print_id']}/compare", files=files(0, 2))
        assert Image.open(io.BytesIO(picture.content)).width < 2000

        found = client.post("/v1/identify", files=[*files(0, 2), ("image", b"no image")]).json()
        expected = Gallery(path).identify(list(kit(0, 2).values()))
        assert (found["status"], found["candidates"][0]["score"]) == ("match", expected.candidates[0].score)
        assert [tuple(each["box"]) for each in found["prints"]] == [each.box for each in expected.prints]
        assert len(found["rejections"]) == 1
        chosen = [
            client.post(f"/v1/identify?where=region={each}", files=files(0, 2)).json() for each in ("North", "East")
        ]
        assert [(each["status"], each["threshold"]) for each in chosen] == [("match", 40), ("no_match", 30)]
        for url, cause in [
            ("identify?where=x", "KEY=VALUE"),
            ("subjects/b/prints?attribute=a=1&attribute=a=2", "one value"),
        ]:
            assert cause in client.post(f"/v1/{url}", files=files(1, 1)).json()["detail"]


def test_pack_refuses_an_attribute_that_a_shard_cannot_hold(command, labelled):
    ran = command("pack", "shards", labelled / "000_1.png", "--attribute", "pattern=striped")
    assert ran.status == 2 and "attribute named 'pattern'" in ran.err


def test_a_claim_is_verified_by_the_command_and_with_the_search_token(command, serving, copied, labelled, upload):
    expected = Gallery(copied).verify("004", labelled / "004_2.png")
    [line] = command("verify", copied, "--subject", "004", labelled / "004_2.png", "--json").lines
    assert (line["status"], line["score"], line["match"], line["threshold"]) == ("match", expected.score, True, 50)
    assert "no_match" in command("verify", copied, "--subject", "005", labelled / "004_2.png").out
    assert "not enrolled" in command("verify", copied, "--subject", "4", labelled / "004_2.png").err
    assert "--subject" in command("verify", copied, labelled / "004_2.png").err
    with serving("serve", copied, "--workers", 1) as client:
        client.headers["Authorization"] = "Bearer search-token"
        assert client.post("/v1/subjects/004/verify", files=upload("004_2")).json()["score"] == expected.score
        assert client.post("/v1/subjects/4/verify", files=upload("004_2")).status_code == 404
        assert client.post("/v1/subjects/004/verify", files={"image": b"text"}).status_code == 422
