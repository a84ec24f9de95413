"""The `pysenti-data` command."""

from pysenti.cli.group import Commands

main = Commands(
    __name__,
    [
        "captions",
        "labels",
        "style",
        "lmdb",
        "prepare",
        "run",
        "fluent",
        "pools",
        "bank",
        "download",
        "crawl",
        "ontology",
    ],
    "Turn raw data into lists and LMDBs.",
)
