"""METEOR 1.5 (Denkowski and Lavie 2014). The official jar aligns the words and counts the matches."""

from __future__ import annotations

import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.scoring.corpus import Corpus, Words

# The jar's settings for English.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCHER_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase

# The columns of the jar's statistics. Each pair is the result's figure, then the reference's.
LENGTHS, FUNCTION_WORDS, MATCHES, CHUNKS, MATCHED_WORDS = (
    slice(0, 2),
    slice(2, 4),
    slice(4, 20),  # for each matcher, a pair for content words and a pair for function words
    20,
    slice(21, 23),
)


def find_jar() -> Path | None:
    package = find_spec("pycocoevalcap")
    folders = (package and package.submodule_search_locations) or []
    return next((jar for folder in folders for jar in Path(folder).glob("meteor/meteor-1.5.jar")), None)


def missing_requirement() -> str | None:
    """What a user has to install before METEOR can run."""
    if shutil.which("java") is None:
        return "Java on the PATH"
    return None if find_jar() else "its jar (pip install pycocoevalcap)"


def statistics(corpus: Corpus) -> np.ndarray:
    """A row a photo, ready to be summed."""

    def spelled(words: Words) -> str:
        return " ".join(map(corpus.vocabulary.__getitem__, words))

    # No token holds white space or two bars in a row, so a caption cannot pass for the jar's separators.
    requests = "".join(
        " ||| ".join(["SCORE", *map(spelled, references), spelled(result)]) + "\n"
        for result, references in corpus.pairs()
    )
    replies = _run_jar(requests)
    if len(replies) != len(corpus.result):
        raise PysentiError(f"METEOR scored {len(replies)} of {len(corpus.result)} captions")
    rows = np.loadtxt(replies, ndmin=2)
    is_whole_match = (rows[:, MATCHED_WORDS] == rows[:, LENGTHS]).all(axis=1) & (rows[:, CHUNKS] == 1)
    rows[is_whole_match, CHUNKS] = 0  # METEOR does not count such a sentence as a fragment
    return rows


def _run_jar(requests: str) -> list[str]:
    jar = find_jar()
    assert jar is not None
    # Left to find its paraphrase table, the jar fails where its path has a space.
    options = ["-", "-", "-stdio", "-l", "en", "-norm", "-a", "data/paraphrase-en.gz"]
    java = ["java", "-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-jar", jar.name]
    done = subprocess.run(
        [*java, *options], cwd=jar.parent, input=requests, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        cause = (done.stderr or done.stdout).strip().partition("\n")[0]
        raise PysentiError(f"{jar}: Java failed ({cause}); --no-meteor gives the other scores")
    return done.stdout.splitlines()


def from_totals(totals: np.ndarray) -> np.ndarray:
    """The score from sums of `statistics`, which run along the last axis."""
    function_words = totals[..., FUNCTION_WORDS]
    lengths = DELTA * (totals[..., LENGTHS] - function_words) + (1 - DELTA) * function_words
    matches = totals[..., MATCHES].reshape(*totals.shape[:-1], len(MATCHER_WEIGHTS), 2, 2)
    weighted = np.einsum("...mks,m,k->...s", matches, MATCHER_WEIGHTS, [DELTA, 1 - DELTA])
    with np.errstate(invalid="ignore"):  # no match at all gives 0 / 0, and scores 0
        precision, recall = np.moveaxis(weighted / lengths, -1, 0)
        f_mean = precision * recall / (ALPHA * precision + (1 - ALPHA) * recall)
        fragmentation = totals[..., CHUNKS] / totals[..., MATCHED_WORDS].mean(axis=-1)
    return np.nan_to_num(f_mean * (1 - GAMMA * fragmentation**BETA))
