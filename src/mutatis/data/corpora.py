"""Which files a corpus is, and the pairs in them."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import mutatis.corpus
from mutatis.console import notify
from mutatis.corpus.pair_files import is_pairs_file, read_pairs
from mutatis.corpus.pairs import Feature, Pair
from mutatis.corpus.sources import UnavailableError, fetch
from mutatis.data.rewritten import rewritten_pairs
from mutatis.errors import MutatisError

SAMPLE = Path(mutatis.corpus.__file__).parent / "sample" / "es_sample.conllu"
_AMINI = "naturalistic-causal-probing"


@dataclass(frozen=True)
class PublicCorpus:
    repository: str
    pattern: str  # a file's path, given its {part} and {feature}
    language: str = "es"

    def paths(self, feature: Feature) -> dict[str, str]:
        """Each part's path in the repository."""
        parts = ("test", "dev", "train") if "{part}" in self.pattern else ("all",)
        return {part: self.pattern.format(part=part, feature=feature) for part in parts}


PUBLIC = {
    "ancora": PublicCorpus("UD_Spanish-AnCora", "es_ancora-ud-{part}.conllu"),
    "gsd": PublicCorpus("UD_Spanish-GSD", "es_gsd-ud-{part}.conllu"),
    "french_gsd": PublicCorpus("UD_French-GSD", "fr_gsd-ud-{part}.conllu", "fr"),
    "italian_isdt": PublicCorpus("UD_Italian-ISDT", "it_isdt-ud-{part}.conllu", "it"),
    "amini_ancora": PublicCorpus(_AMINI, "data/processed/spa/{part}-ancora-{feature}.csv"),
    "amini_gsd": PublicCorpus(_AMINI, "data/processed/spa/{part}-gsd-{feature}.csv"),
    "templates": PublicCorpus(_AMINI, "data/manual/paired-templates.csv"),
}


@dataclass(frozen=True)
class CorpusFiles:
    """With no `test` files, the training files are split by sentence."""

    name: str
    train: list[Path]
    test: list[Path]


@dataclass(frozen=True)
class CorpusSpec:
    """A corpus by name, or a `path`: a CoNLL-U file, a UD folder or a pairs file."""

    name: str = "auto"
    path: str | None = None
    language: str = "es"
    lexicon: str | None = None
    skip_malformed: bool = False

    @classmethod
    def named(cls, name: str) -> "CorpusSpec":
        return cls(name, language=PUBLIC[name].language if name in PUBLIC else "es")

    def locate(self, feature: Feature) -> CorpusFiles:
        if self.path is not None:
            return _own_files(Path(self.path).expanduser())
        if self.name not in ("auto", "sample", *PUBLIC):
            raise MutatisError(f"no corpus {self.name!r}; use auto, sample, {', '.join(PUBLIC)}")
        if self.language != (language := self.named(self.name).language):
            raise MutatisError(
                f"the corpus {self.name} is in {language}, but corpus.language={self.language}"
            )
        if self.name in PUBLIC:
            return _public_files(self.name, feature)
        if self.name == "auto":
            try:
                return _public_files("ancora", feature)
            except UnavailableError as error:
                rule = "!" * 78
                notify(
                    f"{rule}\nAnCora is not available: {error}.\nRUNNING ON THE BUNDLED SAMPLE. "
                    f"It is small and model-written: do not publish these numbers.\n{rule}"
                )
        return CorpusFiles("sample", [SAMPLE], [])

    def read(self, path: Path, feature: Feature, skipped: Counter[str]) -> list[Pair]:
        """One file's pairs. The nouns and rows that gave none are counted in `skipped`."""
        if not is_pairs_file(path):
            lexicon = Path(self.lexicon).expanduser() if self.lexicon else None
            return rewritten_pairs(
                path, feature, self.language, lexicon, self.skip_malformed, skipped
            )
        pairs = read_pairs(path, skipped)
        wanted = [pair for pair in pairs if pair.feature == feature]
        if pairs and not wanted:
            raise MutatisError(f"{path} has no {feature} pairs; set feature={pairs[0].feature}")
        skipped.update(f"a {pair.feature} pair" for pair in pairs if pair.feature != feature)
        if self.name == "templates" and self.path is None:
            # Neither side of a template is the original, and the file puts the masculine first.
            return [_reversed(pair) if i % 2 else pair for i, pair in enumerate(wanted)]
        return wanted


def _public_files(name: str, feature: Feature) -> CorpusFiles:
    corpus = PUBLIC[name]
    found: dict[str, Path] = {}
    failures: dict[str, UnavailableError] = {}
    for part, path in corpus.paths(feature).items():
        try:
            # One failed download is enough to wait for.
            found[part] = fetch(corpus.repository, path, download=not failures)
        except UnavailableError as error:
            failures[part] = error
    if not found:
        raise next(iter(failures.values()))
    for part, failure in failures.items():
        notify(f"Going on without the {part} file: {failure}.")
    test = [found.pop("test")] if "test" in found else []
    return _files(name, list(reversed(found.values())), test)


def _own_files(path: Path) -> CorpusFiles:
    if not path.exists():
        raise MutatisError(f"corpus.path: {path} does not exist")
    name = path.resolve().name
    if not path.is_dir():
        return CorpusFiles(name, [path], [])
    treebanks = [
        file
        for file in sorted(path.iterdir())
        if re.fullmatch(r"[^.].*\.conllu(\.gz)?", file.name, re.IGNORECASE)
    ]
    if not treebanks:
        raise MutatisError(f"corpus.path: {path} holds no .conllu file")
    test = [file for file in treebanks if "test" in re.split(r"[^a-z]+", file.name.lower())]
    return _files(name, [file for file in treebanks if file not in test], test)


def _files(name: str, train: list[Path], test: list[Path]) -> CorpusFiles:
    return CorpusFiles(name, train, test) if train else CorpusFiles(name, test, [])


def _reversed(pair: Pair) -> Pair:
    spans = {name: (after, before) for name, (before, after) in pair.spans.items()}
    return replace(
        pair,
        focus=len(pair.counterfactual[: spans["focus"][0][1]].split()),
        source=pair.target,
        target=pair.source,
        text=pair.counterfactual,
        counterfactual=pair.text,
        spans=spans,
        changes=tuple(replace(c, before=c.after, after=c.before) for c in pair.changes),
    )
