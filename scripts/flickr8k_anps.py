"""Write the adjective-noun pairs of Flickr8k's captions as a stand-in manifest for `pysenti-data pools`.

A pair in two or more of a photo's captions plays a tag hit; a pair in one plays a free-text hit.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path

import click
from textblob.en.taggers import PatternTagger

from data_tools.captions.nouns import mostly_nouns
from data_tools.captions.sources import find_source
from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.captioning.caption_files import read_captions
from pysenti.captioning.lexicon import colours
from pysenti.captioning.vocabulary import caption_words
from pysenti.detection.names import anp_name
from pysenti.photos.names import PhotoFinder

# The tagger calls these adjectives, but they count or point and do not describe.
DETERMINERS = {"other", "several", "many", "few", "same", "own", "next", "first", "second", "third"}


def manifest_rows(data: Path) -> list[tuple[str, str, str]]:
    """An ANP's photos rank by how many of their captions have it."""
    source = find_source("flickr8k", data)
    finder = PhotoFinder(source.root)
    captions = [
        (path, caption_words(caption.text))
        for caption in read_captions(source.caption_files[0], None)
        if (path := finder.find(caption.image))
    ]
    if not captions:
        raise PysentiError(f"{data}: none of the captions' photos is at any depth here")
    counts = Counter(word for _, words in captions for word in words)
    nouns = mostly_nouns((words for _, words in captions), counts)
    tagger = PatternTagger()
    tagged = {word for word in counts if tagger.tag(word, tokenize=False)[0][1] == "JJ"}
    adjectives = (tagged | colours()) - nouns - DETERMINERS
    mentions: dict[str, Counter[str]] = defaultdict(Counter)
    for path, words in captions:
        for first, second in set(zip(words, words[1:])):
            if first in adjectives and second in nouns:
                mentions[anp_name(f"{first} {second}")][path] += 1
    return [
        (anp, path, "tag" if times > 1 else "text")
        for anp in sorted(mentions)
        for path, times in mentions[anp].most_common()
    ]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(data: Path, out: Path) -> None:
    try:
        write_text(out, csv_text([("anp", "image", "source"), *manifest_rows(data)]))
    except (PysentiError, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
