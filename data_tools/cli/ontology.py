"""`pysenti-data ontology`."""

from __future__ import annotations

from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any, Collection, Iterable, Mapping

import click

from data_tools.cli.options import encoding_option, out_folder
from data_tools.ontology.grammars import GRAMMARS
from pysenti.base.errors import PysentiError, refuse_to_replace
from pysenti.cli import encoding as shared
from pysenti.cli.options import EXISTING_FILE, FILE, ending_in, together
from pysenti.detection.names import LANGUAGES, anp_name

EMBEDDINGS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DISTANCE = 0.18
ANY_LANGUAGE = click.Choice(LANGUAGES, case_sensitive=False)

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what an earlier run wrote to OUT.")
embeddings_option = click.option(
    "--embeddings",
    metavar="MODEL",
    default=EMBEDDINGS,
    show_default=True,
    help="A multilingual sentence model: its name on Hugging Face, or its folder.",
)
grouping_arguments = together(
    click.argument(
        "sources",
        metavar="ONTOLOGY...",
        nargs=-1,
        required=True,
        type=click.Path(exists=True, path_type=Path),
    ),
    click.argument("out", type=FILE, callback=ending_in(".csv")),
    overwrite_option,
)


def _check_outputs(outputs: Collection[Path], inputs: Iterable[Path | None], overwrite: bool) -> None:
    from pysenti.base.files import claim

    claim(*outputs, inputs=inputs, overwrite=True)  # no input is replaced, even with --overwrite
    refuse_to_replace(overwrite, *outputs)


@click.group("ontology")
def command() -> None:
    """Mine adjective-noun pairs (ANPs), and group them across languages."""


@command.command()
@click.argument("language", type=ANY_LANGUAGE, metavar="LANGUAGE")
def keywords(language: str) -> None:
    """Print Plutchik's 24 emotion keywords, one a line.

    LANGUAGE is one of MVSO's twelve, such as spanish. The translations are model-made.
    """
    from data_tools.ontology.keywords import emotion_keywords

    click.echo("\n".join(emotion_keywords(language)))


@command.command()
@click.argument("metadata", metavar="METADATA...", nargs=-1, required=True, type=EXISTING_FILE)
@out_folder
@click.option(
    "--language",
    type=click.Choice(list(GRAMMARS), case_sensitive=False),
    default="english",
    show_default=True,
)
@click.option(
    "--min-photos",
    type=click.IntRange(1),
    default=40,
    show_default=True,
    help="Popularity: photos that use it.",
)
@click.option(
    "--min-uploaders", type=click.IntRange(1), default=3, show_default=True, help="Diversity: their owners."
)
@click.option(
    "--min-sentiment",
    type=click.FloatRange(0),
    default=0.02,
    show_default=True,
    help="Strength: how far the sentiment must be from 0.",
)
@click.option(
    "--lexicon", type=EXISTING_FILE, help="A table of `word` and `sentiment`.  [default: estimated]"
)
@click.option("--exclude", type=EXISTING_FILE, help="Correctness: ANPs and words to drop, one a line.")
@click.option("--keywords", "keywords_file", type=EXISTING_FILE, help="Your own 24 keywords, one a line.")
@click.option(
    "--keywords-only", is_flag=True, help="Pass over photos with no emotion keyword, as a search would."
)
@embeddings_option
@encoding_option
@overwrite_option
def mine(
    metadata: tuple[Path, ...],
    out: Path,
    language: str,
    lexicon: Path | None,
    exclude: Path | None,
    keywords_file: Path | None,
    keywords_only: bool,
    embeddings: str,
    encoding: str | None,
    overwrite: bool,
    **thresholds: Any,
) -> None:
    """Find and filter the ANPs in photos' titles, descriptions and tags.

    METADATA is a table of `id`, `owner`, `title`, `description`, `tags` and `keyword`, as a crawl writes
    it, or rows of YFCC100M. OUT gets MVSO's sentiment and emotion files, and a table of every candidate.
    """
    from data_tools.ontology.candidates import Tally
    from data_tools.ontology.filters import FILTERS, Thresholds, judge
    from data_tools.ontology.folder import files_of, write_ontology
    from data_tools.ontology.keywords import EmotionSpotter, emotion_keywords, read_keywords
    from data_tools.ontology.metadata import read_photos
    from data_tools.ontology.pairs import PairFinder
    from data_tools.ontology.sentiment import estimate_lexicon, read_lexicon
    from pysenti.base.progress import note
    from pysenti.base.text_files import read_list

    sentiments, _, candidates = files = files_of(out, language)
    _check_outputs(files, [*metadata, lexicon, exclude, keywords_file], overwrite)
    scores = read_lexicon(lexicon) if lexicon else None
    excluded = set(map(anp_name, read_list(exclude))) if exclude else set()
    seeds = read_keywords(keywords_file) if keywords_file else emotion_keywords(language)

    def lexicon_for(words: Collection[str]) -> Mapping[str, float]:
        return scores or estimate_lexicon(words, language, embeddings)

    finder = PairFinder(language)
    tally = Tally(finder, EmotionSpotter(seeds, language != "chinese", finder.tagger.simplified))
    tally.add(chain.from_iterable(read_photos(path, encoding) for path in metadata), keywords_only)
    if not tally.photos:
        which = f" with an emotion keyword in {language.title()}" if keywords_only else ""
        raise PysentiError(f"{', '.join(map(str, metadata))}: no photos{which}")
    verdicts = judge(tally.candidates(), Thresholds(excluded=excluded, **thresholds), lexicon_for)
    write_ontology(out, language, verdicts)

    counts = Counter(verdict.dropped_by for verdict in verdicts)
    click.echo(f"{candidates}: {len(verdicts):,} candidates in {tally.photos:,} photos")
    click.echo("dropped for " + ", ".join(f"{name} {counts[name]:,}" for name in FILTERS))
    click.echo(f"{sentiments}: {counts['']:,} ANPs")
    if not counts[""]:
        note("No ANP passed. With few photos, lower --min-photos and --min-uploaders.")
    elif not tally.photos_with_emotion:
        note("No photo has an emotion keyword, so all emotion scores are equal.")


@command.command()
@grouping_arguments
@click.option(
    "--translations", type=EXISTING_FILE, required=True, help="A table of `language`, `anp` and `english`."
)
@encoding_option
def match(
    sources: tuple[Path, ...], out: Path, overwrite: bool, translations: Path, encoding: str | None
) -> None:
    """Group ANPs that have the same English translation.

    ONTOLOGY is a folder from `mine`, MVSO's own, or a sentiment file such as italian.csv. A row of the
    translations holds a whole ANP or one word. OUT is a table of `group`, `language` and `anp`.
    """
    from data_tools.ontology.exact import match_exactly, read_translations
    from data_tools.ontology.folder import read_anps, sentiment_files
    from data_tools.ontology.groups import describe, write_groups

    _check_outputs([out], [*sentiment_files(sources), translations], overwrite)
    members = match_exactly(read_anps(sources), read_translations(translations, encoding))
    write_groups(out, members)
    click.echo(f"{out}: {describe(members)}")


@command.command()
@grouping_arguments
@click.option(
    "--distance",
    type=click.FloatRange(0, 2, min_open=True),
    default=DISTANCE,
    show_default=True,
    help="The mean cosine distance up to which groups merge. More gives fewer and looser groups.",
)
@embeddings_option
@shared.encoding_option
def cluster(sources: tuple[Path, ...], out: Path, overwrite: bool, distance: float, embeddings: str) -> None:
    """Group ANPs of like meaning, by their multilingual embeddings.

    ONTOLOGY and OUT are as for `match`.
    """
    from data_tools.ontology.approximate import match_approximately
    from data_tools.ontology.folder import read_anps, sentiment_files
    from data_tools.ontology.groups import describe, write_groups

    _check_outputs([out], sentiment_files(sources), overwrite)
    members = match_approximately(read_anps(sources), embeddings, distance)
    write_groups(out, members)
    click.echo(f"{out}: {describe(members)}")


@command.command()
@click.argument("groups", type=EXISTING_FILE)
@click.argument("anp")
@click.argument("out", type=FILE, callback=ending_in(".html", ".htm"))
@click.option(
    "--photos",
    "manifests",
    type=(ANY_LANGUAGE, EXISTING_FILE),
    multiple=True,
    metavar="LANGUAGE MANIFEST",
    help="A manifest from `download`, and the language of its ANPs. Give it once for each manifest.",
)
@click.option(
    "--per-language", type=click.IntRange(1, 200), default=6, show_default=True, help="Photos to show."
)
@shared.encoding_option
@overwrite_option
def page(groups: Path, anp: str, out: Path, overwrite: bool, **settings: Any) -> None:
    """Show the photos of the group that has ANP, by language.

    GROUPS is a table from `match` or `cluster`.
    """
    from data_tools.ontology.page import write_page

    _check_outputs([out], [groups, *(path for _, path in settings["manifests"])], overwrite)
    click.echo(f"{out}: {write_page(groups, anp, out, **settings):,} photos")
