"""The page in headless Chromium, from a file."""

import csv
from pathlib import Path

import pytest

from pysenti.analysis import gallery
from pysenti.analysis.groups import Grouping
from pysenti.detection.scores import EMOTIONS
from tests.browser import chromium
from tests.small_models import write_photos

TAB, ENTER, ESCAPE, RIGHT = "\ue004\ue007\ue00c\ue014"  # WebDriver's codes
AWKWARD = "</script><img src=x onerror=\"document.title='run'\"> & Zoë"
COUNT = 150


def result_of(number, photo):
    """Every third is a sad cat of the awkward brand, and the others are dogs. Sentiments rise by number."""
    is_cat = number % 3 == 0
    noun, term = ("cat", "sad") if is_cat else ("dog", "happy")
    return {
        "image": str(photo),
        "brand": AWKWARD if is_cat else "Acme",
        "note": "=1+1" if is_cat else "a catch",
        "caption": f"a {term} {noun}",
        "factual": f"a {noun}",
        "term": term,
        "labels": [{"label": f"{term}_{noun}", "score": 0.9}, {"label": "unlikely_horse", "score": 0.01}],
        "sentiment": number / 1000 + (-0.8 if is_cat else 0.3),
        "polarity": "negative" if is_cat else "positive",
        "emotions": {**dict.fromkeys(EMOTIONS, 0.01), "fear": 0.7 if number == 100 else 0.01},
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    photos = write_photos(tmp_path_factory.mktemp("photos"), each=COUNT // 3)
    return [result_of(*numbered) for numbered in enumerate(photos)]


@pytest.fixture(scope="module")
def grouped_page(results, tmp_path_factory):
    grouping = Grouping([None] * COUNT, "brand")
    for numbered in enumerate(results):
        grouping.add(*numbered)
    path, groups = tmp_path_factory.mktemp("page") / "page.html", [result["brand"] for result in results]
    gallery.write_gallery(path, results, AWKWARD, comparison=grouping.comparison(), groups=groups)
    return path


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, width=1280):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get(path.as_uri())

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(part => part.textContent)")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def choose(self, name, value):
        self.driver.execute_script(
            "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('change', {bubbles: true}))",
            self.find(f"#{name}"),
            value,
        )

    def press(self, keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).send_keys(keys).perform()

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 30, poll_frequency=0.02).until(lambda _: condition())


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def page(driver, grouped_page):
    page = Page(driver)
    page.open(grouped_page)
    yield page
    assert driver.get_log("browser") == []  # which would have a script's error, and any refused request


@pytest.mark.browser
def test_the_summary_is_drawn_and_users_text_stays_text(page):
    assert page.driver.title == AWKWARD
    assert page.texts(".finding")[0].startswith(f"Acme is more positive than {AWKWARD}")
    assert page.texts(".legend button") == ["67% positive", "33% negative"]
    assert page.texts("#pair-chart button") == ["happy dog100", "sad cat50"]
    assert page.texts("#emotion-chart span")[0] == "fear"
    assert page.value("[...document.images].every(image => image.naturalWidth === 40)")


@pytest.mark.browser
def test_filters_combine_and_the_charts_follow(page):
    page.find("#word").send_keys("cat")  # and not "catch"
    assert page.texts("#count") == ["50 of 150 photos"]
    assert page.texts(".legend button") == ["100% negative"]
    page.choose("group", "Acme")
    assert page.find("#none").is_displayed() and not page.texts("figure")
    for name, value, count in [
        ("group", AWKWARD, 50),
        ("polarity", "positive", 100),
        ("pair", "sad_cat", 50),
    ]:
        page.find("[type=reset]").click()
        page.wait(lambda: page.texts("#count") == ["150 photos"])
        page.choose(name, value)
        assert page.texts("#count") == [f"{count} of 150 photos"]


@pytest.mark.browser
@pytest.mark.parametrize("order, first", [("sentiment", "+0.45"), ("-sentiment", "-0.80"), ("fear", "+0.40")])
def test_sorting_reaches_photos_that_are_not_shown_yet(page, order, first):
    page.choose("sort", order)
    assert page.texts(".badge")[0] == first
    assert len(page.texts("figure")) < COUNT
    page.wait(lambda: page.value("scrollTo(0, 1e6)") or len(page.texts("figure")) == COUNT)


@pytest.mark.browser
def test_the_keyboard_alone_opens_photos_and_comes_back(page, results):
    page.press(TAB + ENTER + "dog" + TAB * 7 + ENTER + RIGHT)
    assert page.texts("#place") == ["2 of 100"]
    facts = dict(zip(page.texts("dt"), page.texts("dd")))
    assert (facts["image"], facts["brand"], facts["sentiment"]) == (results[2]["image"], "Acme", "0.302")
    assert len(page.texts("#details .bars span")) == 2 + len(EMOTIONS)
    assert page.find("#large img").size["width"] > 2 * page.find("figure img").size["width"]
    page.press(ESCAPE)
    page.wait(lambda: page.value("document.activeElement.ariaLabel") == f"Show {results[2]['image']}")


@pytest.mark.browser
def test_the_selection_is_saved_with_no_formula(page, results, tmp_path):
    page.driver.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    page.find("#pair-chart [value=sad_cat]").click()
    page.find("#save").click()
    saved = tmp_path / "selection.csv"
    page.wait(lambda: saved.exists() and saved.stat().st_size)
    rows = list(csv.DictReader(saved.read_text("utf-8-sig").splitlines()))
    assert [row["image"] for row in rows] == [result["image"] for result in results[::3]]
    assert (rows[0]["brand"], rows[0]["note"], rows[0]["sentiment"]) == (AWKWARD, "'=1+1", "-0.8")


@pytest.mark.browser
def test_it_fits_a_phone(page, grouped_page):
    page.open(grouped_page, width=360)
    assert page.value("document.documentElement.scrollWidth") == 360
    page.find("figure button").click()
    assert page.find("#large").size["width"] == 360
    page.find("#close").click()
    assert not page.find("dialog").is_displayed()


@pytest.mark.browser
@pytest.mark.parametrize(
    "keys, charts",
    [
        (["caption", "factual", "term", "polarity"], ["Sentiment", "Commonest terms"]),
        (["labels"], ["Commonest pairs"]),
        (["score"], []),
        (["error"], []),
    ],
)
def test_each_commands_results_get_the_charts_that_suit_them(page, results, tmp_path, keys, charts):
    whole = [{**result, "score": 0.25, "error": "spoilt"} for result in results[:3]]
    parts = [{key: result[key] for key in ["image", *keys]} for result in whole]
    gallery.write_gallery(tmp_path / "page.html", parts, "Photos")
    page.open(tmp_path / "page.html")
    assert page.texts("#charts section:not([hidden]) h2") == charts
    page.find("figure button").click()
    assert page.texts("#place") == ["1 of 3"]


def test_past_the_limit_a_page_holds_a_sample_and_says_so(home, with_bank, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_PHOTOS", 2)
    with_bank("detect", "photos", "--html", "page.html")
    text = Path("page.html").read_text("utf-8")
    assert "2 of 3 photos" in text and text.count("data:image/jpeg") == 2
