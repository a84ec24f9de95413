import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.experiments.shin.study.answers import read_rated
from pysenti.experiments.shin.study.folder import Item, Study
from pysenti.experiments.shin.study.ratings import system_ranks
from tests.pysenti.experiments.shin.study.examples import (
    TERMS,
    answer_naming,
    make_study,
    read_batch,
    save_answers,
    save_turk_results,
    study_command,
)


def test_a_label_is_inappropriate_only_where_raters_agree(tmp_path):
    folder = make_study(tmp_path, "labels", count=4)
    questions = Study.read(folder).questions
    marked = [
        [["sad", "happy"], ["sad"]],
        [["happy"], []],
        [["sad"]],  # one rater, so not counted
        [["sad"], ["sad"], [], []],
    ]
    rows = [
        (rater, index + 1, answer_naming(questions[index], *labels) or "none", 1)
        for index, raters in enumerate(marked)
        for rater, labels in enumerate(raters)
    ]
    save_answers(folder, "all.csv", rows)
    assert "| labels | 3 | 9 | 1 | 11.1 |" in study_command("results", folder, "--out", tmp_path / "out")
    listed = (tmp_path / "out" / "inappropriate_labels.csv").read_text()
    assert listed == f"image,label\n{questions[0].photo},sad\n"
    assert "19,975" not in (tmp_path / "out" / "label_check.csv").read_text()
    study_command("results", folder, "--out", tmp_path / "out")
    (tmp_path / "out" / "label_check.md").write_text("my notes")
    assert "--overwrite" in study_command("results", folder, "--out", tmp_path / "out", status=1)
    assert (tmp_path / "out" / "label_check.md").read_text() == "my notes"


def test_each_photo_weighs_the_same_in_peoples_accuracy(tmp_path):
    folder = make_study(tmp_path, "classes")
    study = Study.read(folder)
    right = [study.choices.index(question.items[0].names[0]) + 1 for question in study.questions]
    save_answers(folder, "a.csv", [(rater, 1, right[0], 1) for rater in "abc"] + [("a", 2, right[0], 1)])
    assert "| classes | 3 | 2 | 50.0 |" in study_command("results", folder)


def test_table_4_joins_both_tasks_and_shares_answers_among_equal_captions(tmp_path):
    ranks = make_study(tmp_path, "ranks", count=2, terms={**TERMS, "bigram": "young"})
    terms = tmp_path / "terms"
    study_command("terms", *(tmp_path / system for system in TERMS), "--out", terms)
    asked = enumerate(Study.read(terms).questions, 1)
    save_answers(terms, "a.csv", [("a", n, 1 if "Bigram" in q.items[0].names else 2, 1) for n, q in asked])
    orders = [("Sentiment", "Bigram", "Style"), ("Bigram", "Sentiment", "Style")]
    asked = enumerate(zip(Study.read(ranks).questions, orders), 1)
    save_answers(
        ranks, "a.csv", [(r, n, answer_naming(q, *order), 1) for n, (q, order) in asked for r in "ab"]
    )
    table = study_command("results", terms, ranks)
    assert "| ImageNet+ | 2 | 1.000 | n/a | 2 | 2.00 | 1.000 |" in table
    assert "| Bigram | 2 | 1.000 | n/a | 2 | 2.00 | 1.000 |" in table
    assert "| Style | 2 | 0.000 | n/a | 2 | 4.00 | n/a |" in table
    assert "| Sentiment | 2 | 0.000 | n/a | 2 | 2.00 | 1.000 |" in table


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_ties_keep_the_sum_and_the_order_of_ranks(sizes):
    items = [Item("", [f"{place}.{n}" for n in range(size)]) for place, size in enumerate(sizes)]
    ranks = list(system_ranks(items).values())
    assert sum(ranks) == sum(range(1, sum(sizes) + 1))
    assert ranks == sorted(ranks) and len(set(ranks)) == len(sizes)


@pytest.mark.parametrize("task", ["labels", "classes", "terms", "ranks"])
def test_no_answers_give_no_figures(tmp_path, task):
    ours, paper = study_command("results", make_study(tmp_path, task)).split("The paper, on its own data")
    assert "n/a" in ours and not re.search(r"\| \d+\.\d+ \|", ours)
    assert re.search(r"\| \d+\.\d+ \|", paper)


def test_a_rater_counts_once_with_their_latest_answer(tmp_path):
    folder = make_study(tmp_path, "terms")
    save_answers(folder, "a (1).csv", [("Ann", 1, 2, 2), ("Ann", 2, 1, 1), ("Ann", 3, 1, 1)])
    save_answers(folder, "a.csv", [("ANN ", 1, 1, 1), ("ann", 2, 1, 1), ("ann", 3, 2, 1)])
    assert read_rated([folder])[0].answers == {0: {"ann": [1]}, 1: {"ann": [0]}}
    assert "neither known to be the later: 2" in study_command("results", folder)


def test_either_spelling_of_an_accent_names_one_rater(tmp_path):
    folder = make_study(tmp_path, "terms")
    save_answers(folder, "a.csv", [("Zo\u00eb", 1, 1, 1), ("Zoe\u0308", 1, 1, 1)])
    assert read_rated([folder])[0].rater_count() == 1


def test_unfinished_rankings_are_left_out(tmp_path):
    folder = make_study(tmp_path, "ranks")
    save_answers(folder, "a.csv", [("a", 1, "2 1", 1), ("a", 2, "", 1), ("a", 3, "4 3 2 1", 1)])
    assert read_rated([folder])[0].answers == {2: {"a": [3, 2, 1, 0]}}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("a", 4, "1 2 3 4", 1), "the question is '4'"),
        (("a", 1, "1 2 3 5", 1), "the option is '5'"),
        (("a", 1, "1 1 2 3", 1), "'1 1 2 3' picks more"),
        (("a", 1, "none", 1), "the option is 'none'"),
        (("a", 1, "[1", 1), "'[1' is not an answer"),
        (("", 1, "1 2 3 4", 1), "an answer with no rater"),
    ],
)
def test_impossible_answers_are_named(tmp_path, row, cause):
    folder = make_study(tmp_path, "ranks")
    save_answers(folder, "a.csv", [row])
    assert f"a.csv, line 2: {cause}" in study_command("results", folder, status=1)


def test_answers_to_another_sample_are_refused(tmp_path):
    folder, other = make_study(tmp_path, "ranks"), tmp_path / "other"
    study_command("ranks", *(tmp_path / system for system in TERMS), "--out", other, "--seed", 1)
    stray = save_answers(other, "a.csv", [("a", 1, "1 2 3 4", 1)])
    assert "a.csv, line 2: an answer to another study" in study_command("results", folder, stray, status=1)
    assert "one of ranks at a time" in study_command("results", folder, other, status=1)


def test_an_edited_key_is_refused(tmp_path):
    key = make_study(tmp_path, "ranks") / "study.json"
    key.write_text(key.read_text().replace("Bigram", "Other"))
    assert "study.json: it was edited" in study_command("results", key.parent, status=1)


def test_the_batch_fills_every_variable_of_the_layout(tmp_path):
    folder = make_study(tmp_path, "classes")
    study_command("mturk", folder, "--photos-url", "https://photos.invalid/my study/")
    hits, layout = read_batch(folder), (folder / "mturk" / "layout.html").read_text(encoding="ascii")
    assert set(re.findall(r"\$\{(.*?)\}", layout)) == set(hits[0])
    served = {
        f"https://photos.invalid/my%20study/{path.name}" for path in (folder / "rater/photos").iterdir()
    }
    assert {hit["image_url"] for hit in hits} == served
    assert "it exists" in study_command("mturk", folder, "--photos-url", "https://photos.invalid", status=1)


@pytest.mark.parametrize("column", ["Answer.taskAnswers", "Answer.answer"])
def test_rejected_assignments_do_not_count_whichever_download_has_them(tmp_path, column):
    folder = make_study(tmp_path, "terms")
    study_command("mturk", folder, "--photos-url", "https://photos.invalid")
    hit = read_batch(folder)[0]
    rejected, approved = {"AssignmentStatus": "Rejected"}, {"AssignmentStatus": "Approved"}
    older = [(hit, "KEPT", "1", {}), (hit, "LATER", "1", {}), (hit, "REVERSED", "2", rejected)]
    newer = [
        (hit, "KEPT", "1", approved),
        (hit, "LATER", "1", rejected),
        (hit, "REVERSED", "2", approved),
        (hit, "MARKED", "junk", {"Reject": "too quick"}),
        (hit, "BLANK", "", {}),
    ]
    files = [save_turk_results(tmp_path / name, rows, column) for name, rows in (("1", older), ("2", newer))]
    assert read_rated([folder, *files])[0].answers == {0: {"kept": [0], "reversed": [1]}}
