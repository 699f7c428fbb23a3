"""`mutatis fetch`: download ahead of time, as for a cluster with no network."""

import argparse

from mutatis.corpus.pairs import VALUES
from mutatis.corpus.sources import fetch, pinned
from mutatis.data.corpora import PUBLIC

_VIG = "CausalMediationAnalysis"
_PROMPTS = {
    "winobias": (_VIG, "winobias_data/"),
    "winogender": (_VIG, "winogender_data/"),
    "professions": (_VIG, "experiment_data/"),
    "greater_than": ("EAP-IG", "greater_than"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = [*PUBLIC, *_PROMPTS, "all"]
    parser.add_argument("names", nargs="+", choices=names, metavar="NAME", help=", ".join(names))


def run(args: argparse.Namespace) -> None:
    names = [*PUBLIC, *_PROMPTS] if "all" in args.names else args.names
    for repository, path in dict.fromkeys(file for name in names for file in _files(name)):
        print(fetch(repository, path))


def _files(name: str) -> list[tuple[str, str]]:
    """A data set's files, and its licence."""
    if name in PUBLIC:
        repository = PUBLIC[name].repository
        paths = [path for feature in VALUES for path in PUBLIC[name].paths(feature).values()]
    else:
        repository, start = _PROMPTS[name]
        paths = [path for path in pinned()[repository]["files"] if path.startswith(start)]
    paths += [path for path in pinned()[repository]["files"] if path.startswith("LICENSE")]
    return [(repository, path) for path in paths]
