"""The operator's page, in both browsers. test_cluster.py takes it through a day's work on a cluster too."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from ridgeline import Gallery

MARKUP = '<img src=x onerror="document.title=1">/ä'
BROWSERS = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture(scope="module")
def served(serving, gallery_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("desk") / "gallery"
    shutil.copytree(gallery_path, path, ignore=shutil.ignore_patterns("logs"))
    with serving("serve", path, "--workers", 1) as client:
        yield client, Gallery(path)


@pytest.fixture
def desk(desk_at, served):
    """The page, on a gallery that is put back as it was."""
    client, gallery = served
    yield desk_at(client)
    for each in gallery.subjects():
        if not each.subject.isdigit():
            gallery.delete(each.subject)


@BROWSERS
def test_a_days_work(desk, browser):
    desk.work_a_day(MARKUP)
    assert desk.page.title() == "Ridgeline"


@BROWSERS
def test_a_search_names_every_match_and_shows_each_pair_as_what_it_is(desk, served, fingers):
    for subject, impression in (("first", 0), ("second", 1)):
        served[1].enrol(subject, {2: fingers[52][impression], 7: fingers[53][impression]}, on_duplicate="allow")
    desk.choose(fingers[52][0] ^ 1, fingers[53][0] ^ 1)
    expect(desk.heading).to_have_text("Match: first, second")
    expect(desk.find(".viewer")).to_contain_text("combines the pairs")
    desk.find(".viewer").get_by_role("button", name="left index:").click()
    expect(desk.find("figcaption")).to_contain_text("Right: first, left index")
    desk.hold("compare")
    desk.find(".candidates tr:nth-child(3) button").first.click()
    expect(desk.heading).to_contain_text("Not a match: 0")
    expect(desk.find("figure")).to_have_text("Loading the picture…")
    assert not desk.find("figure img").count() and not desk.heading.get_attribute("class")
    desk.release()
    desk.picture()
    desk.find("select").first.select_option("2")
    desk.find(".dpi input").fill("600")
    desk.choose(b"text")
    expect(desk.find(".verdict")).to_contain_text("not an image")
    assert (desk.find("select").input_value(), desk.find(".dpi input").input_value()) == ("0", "")


@BROWSERS
def test_an_enrolment_asks_before_joining_an_id_and_its_outcome_is_always_shown(desk, served, fingers):
    desk.go("Enrol")
    desk.enrol("004", fingers[54][0])
    expect(desk.heading).to_have_text("004 is enrolled already")
    assert len(served[1].prints("004")) == 1 and desk.find("[name=subject]").input_value() == ""
    desk.press("Add to 004")
    expect(desk.heading).to_have_text("Enrolled: 004")
    desk.press("Undo")
    expect(desk.heading).to_have_text("Undone: 004")
    assert len(served[1].prints("004")) == 1

    desk.hold("prints")
    desk.enrol("slow", fingers[55][0], clicks=2)
    desk.choose(fingers[56][0])
    desk.release()
    expect(desk.heading).to_have_text("Enrolled: slow")
    assert desk.find(".outcomes section").count() == 2

    desk.lose_answers("prints", 1)
    desk.enrol("lost once")
    expect(desk.find(".outcomes section").first).to_contain_text("Enrolled: lost once1 print")
    desk.lose_answers("prints", 3)
    desk.enrol("lost", fingers[57][0])
    expect(desk.heading).to_have_text("Not known whether it is enrolled: lost")
    desk.press("Send again")
    expect(desk.heading).to_have_text("Enrolled: lost")


@BROWSERS
def test_on_a_phone_the_verdict_is_in_sight_and_the_picture_can_be_enlarged(desk, fingers):
    desk.page.set_viewport_size({"width": 375, "height": 600})
    desk.choose(fingers[4][1])
    expect(desk.heading).to_have_text("Match: 004")
    desk.picture().scroll_into_view_if_needed()
    expect(desk.heading).to_be_in_viewport()
    assert desk.page.evaluate("document.documentElement.scrollWidth") <= 375
    desk.picture().click()
    assert desk.picture().bounding_box()["width"] > 1000


@BROWSERS
def test_the_demo_says_what_is_wrong_with_a_token_or_a_server(desk_at, serving, tmp_path):
    with serving("demo", "--subjects", 20, "--serve", environment={"RIDGELINE_TOKEN": ""}) as client:
        desk = desk_at(client, "wrong")
        expect(size := desk.page.locator("#size")).to_contain_text("This token is wrong")
        desk.page.evaluate("token => { location.hash = token }", client.token)
        expect(size).to_contain_text("20 subjects · 40 prints")
        assert client.token not in desk.page.evaluate("location.href")
        desk.find("#samples button").nth(1).click()
        expect(desk.heading).to_have_text("Match: g0-0000001")
        desk.picture()
        desk.page.screenshot(path=os.environ.get("RIDGELINE_SCREENSHOT", tmp_path / "page.png"))
    desk.choose(b"text")
    expect(desk.find(".verdict")).to_contain_text("The server does not answer")


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_try_it_out_works_as_it_is_filled_in_and_shows_each_option_once(desk, served, labelled):
    page = desk.page
    page.goto(f"{served[0].base_url}/docs")
    page.evaluate("ui.preauthorizeApiKey('HTTPBearer', 'full-token')")
    (route := page.locator("#operations-Search-identify")).locator("button").first.click()
    route.get_by_role("button", name="Try it out").click()
    route.locator("input[type=file]").first.set_input_files(labelled / "004_2.png")
    assert route.locator(".parameter__name", has_text="fpir").count() == 1
    route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_contain_text('"status": "match"')


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_an_evaluations_report_stands_alone_and_names_a_wrong_label(browser, command, labelled, tmp_path):
    rows = [(labelled / f"{n:03d}_{i}.png", f"{n}") for n in range(20) for i in (1, 2)]
    rows[1] = shutil.copy(labelled / "002_2.png", tmp_path / "<b>wrong.png"), "0"
    (tmp_path / "set.csv").write_text("path,subject,finger\n" + "".join(f"{path},{who},2\n" for path, who in rows))
    assert "must be a .html" in command("evaluate", "set.csv", "--report", "set.csv").err
    assert command("evaluate", "set.csv", "--report", "report.html").status == 0
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())
    assert (asked, page.locator("svg polyline").count(), page.locator("b").count()) == ([address], 3, 0)
    expect(page.locator("tr", has_text="missed someone enrolled")).to_contain_text("5% (1 of 20; 0.888% to 23.6%)")
    expect(page.locator("tr", has_text="right index")).to_contain_text("1 of 20")
    for title in ("least alike mates", "most alike strangers"):
        expect(page.locator(f"h3:has-text('{title}') + table tr").nth(1)).to_contain_text("<b>wrong.png")
    page.close()
