"""The pages in headless Chromium, answered by keyboard from a script."""

import dataclasses
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from pysenti.experiments.shin.study.answers import read_rated
from pysenti.experiments.shin.study.folder import Study
from pysenti.experiments.shin.study.page import write_page
from tests.browser import chromium
from tests.pysenti.experiments.shin.study.examples import (
    AWKWARD,
    make_study,
    read_batch,
    save_turk_results,
    study_command,
)

pytestmark = pytest.mark.browser

# WebDriver's codes for keys.
BACKSPACE, ENTER, CONTROL, ESCAPE, LEFT, RIGHT, DOWN = "\ue003\ue007\ue009\ue00c\ue012\ue014\ue015"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 30, poll_frequency=0.02).until(lambda _: condition())

    def text(self, name):
        return self.evaluate(f"document.getElementById('{name}').textContent")

    def options(self):
        return self.evaluate("[...document.querySelectorAll('#options span')].map(span => span.textContent)")

    def press(self, keys):
        from selenium.webdriver import ActionChains

        self.wait(lambda: self.evaluate("[...document.images].every(image => image.complete)"))
        ActionChains(self.driver).send_keys(keys).perform()

    def press_numbers_of(self, *words):
        shown = list(enumerate(self.options(), 1))
        self.press("".join(str(n) for word in words for n, text in shown if word in text) + ENTER)

    def start(self, folder, rater):
        self.driver.get((folder / "rater" / "index.html").as_uri())
        self.sign_in(rater)

    def sign_in(self, rater):
        self.wait(lambda: self.evaluate("document.activeElement?.id") == "rater")
        self.press(rater + ENTER)

    def save(self, folder):
        from selenium.webdriver import ActionChains

        downloads = Path(
            tempfile.mkdtemp(dir=folder / "answers")
        )  # here Chromium overwrites a file's namesake
        behaviour = {"behavior": "allow", "downloadPath": str(downloads)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        ActionChains(self.driver).key_down(CONTROL).send_keys("s").key_up(CONTROL).perform()
        self.wait(lambda: any(path.stat().st_size for path in downloads.glob("*.csv")))


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def page(driver):
    yield Page(driver)
    driver.execute_script("localStorage.clear(); sessionStorage.clear()")


def test_two_raters_check_labels(page, tmp_path):
    folder = make_study(tmp_path, "labels", count=2)
    page.start(folder, 'Zoë "Z", Jr')
    assert sorted(page.options()) == sorted(["happy", "sad", AWKWARD])
    page.press_numbers_of("sad", AWKWARD)
    page.press_numbers_of("happy")
    page.save(folder)
    page.press(ESCAPE)
    page.sign_in("Bob")
    page.press_numbers_of("sad", "happy", "happy")
    page.press_numbers_of()
    page.save(folder)
    assert "| labels | 2 | 6 | 1 | 16.7 |" in study_command("results", folder)
    assert set(read_rated([folder])[0].answers[0]) == {'zoë "z", jr', "bob"}


def test_one_of_a_hundred_classes_is_picked_by_typing(page, tmp_path):
    folder = make_study(
        tmp_path, "classes", classes=("cute", "happy", "sad", *(f"acute{n}" for n in range(97)))
    )
    page.start(folder, "Ann")
    assert len(page.options()) == 100
    page.press(ENTER + "zzz" + ENTER + BACKSPACE * 3)
    assert "0 of 3" in page.text("progress")
    keys = {"cute": "cut", "happy": "HAP", "sad": "cute" + DOWN}
    for question in Study.read(folder).questions:
        page.press(keys[question.items[0].names[0]] + ENTER)
    page.save(folder)
    assert "| classes | 100 | 3 | 66.7 |" in study_command("results", folder)


def test_judging_terms_survives_a_reload_and_a_change_of_mind(page, tmp_path):
    folder = make_study(tmp_path, "terms", count=1)
    page.start(folder, "Ann")
    page.press("y")
    page.save(folder)
    page.driver.refresh()
    assert page.text("progress") == "Ann: question 2, 1 of 4 answered"
    page.press(LEFT)
    first = page.text("caption")
    page.press("n")
    for _ in range(3):
        page.press("Y")
    page.save(folder)
    table = study_command("results", folder)
    (system,) = next(
        q.items[0] for q in Study.read(folder).questions if first.split()[1] in q.items[0].html
    ).names
    assert f"| {system} | 1 | 0.000 |" in table
    assert table.count("| 1 | 1.000 |") == 3


def test_ranking_takes_only_a_full_order(page, tmp_path):
    folder = make_study(tmp_path, "ranks", count=2)
    page.start(folder, "Ann")
    page.press("12" + ENTER + BACKSPACE * 2)
    assert "0 of 2" in page.text("progress")
    page.press_numbers_of("happy", "young", "hot", "serene")
    page.press_numbers_of("happy", "hot", "young", "serene")
    page.save(folder)
    ranks = dict(re.findall(r"\| (\S+) \| 0 \| n/a \| n/a \| 2 \| (\S+)", study_command("results", folder)))
    assert ranks == {"Sentiment": "1.00", "ImageNet+": "2.50", "Bigram": "2.50", "Style": "4.00"}


def test_each_rater_has_their_own_fair_order(page, tmp_path):
    page.start(make_study(tmp_path, "ranks", count=1), "Ann")
    firsts = page.evaluate("Array.from({length: 2000}, (_, n) => shuffled([0, 1, 2, 3], 'rater' + n)[0])")
    assert all(400 < firsts.count(option) < 600 for option in range(4))


def test_a_missing_photo_cannot_be_rated(page, tmp_path):
    folder = make_study(tmp_path, "terms", count=1)
    shutil.rmtree(folder / "rater" / "photos")
    page.start(folder, "Ann")
    page.press("y" + RIGHT)
    assert page.text("progress") == "Ann: question 2, 0 of 4 answered"


def test_ten_thousand_answers_are_kept_and_saved(page, tmp_path):
    folder = make_study(tmp_path, "labels", count=1)
    study = Study.read(folder)
    study = dataclasses.replace(study, questions=study.questions * 10_000)
    study.write(folder)
    write_page(study, folder / "rater" / "index.html")
    page.start(folder, "Ann\t10000")
    page.evaluate("answers.slice(1).forEach((_, index) => localStorage.setItem(entry(index), '[\"1 2\",1]'))")
    page.driver.refresh()
    page.press(ENTER)
    assert page.text("progress") == "Ann: 10000 of 10000 answered"
    page.save(folder)
    assert len(read_rated([folder])[0].answers) == 10_000


def test_a_hit_submits_an_answer_that_reads_back(page, tmp_path):
    """Amazon's script is left out, so this checks the form's field and the click on its button."""
    folder = make_study(tmp_path, "labels", count=1)
    study_command("mturk", folder, "--photos-url", "https://photos.invalid")
    (hit,) = read_batch(folder)
    cells = {**hit, "image_url": hit["image_url"].replace("https://photos.invalid", "rater/photos")}
    _, layout = (folder / "mturk" / "layout.html").read_text().split("\n", 1)
    (folder / "hit.html").write_text(re.sub(r"\$\{(\w+)\}", lambda variable: cells[variable[1]], layout))
    page.driver.get((folder / "hit.html").as_uri())
    page.evaluate("document.querySelector('crowd-button').onclick = () => window.sent = byId('answer').value")
    page.press_numbers_of(AWKWARD)
    answer = page.evaluate("window.sent")
    save_turk_results(folder / "answers" / "batch.csv", [(hit, worker, answer, {}) for worker in "AB"])
    assert "| labels | 1 | 3 | 1 | 33.3 | 1.000 |" in study_command("results", folder)
