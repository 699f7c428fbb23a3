"""Which files a corpus is, and the pairs in them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import mutatis.corpus
from mutatis.console import insist, notify, warn
from mutatis.corpus.pair_files import is_pairs_file, read_pairs
from mutatis.corpus.pair_records import column_named
from mutatis.corpus.pairs import VALUES, Feature, Pair
from mutatis.corpus.sources import UnavailableError, fetch
from mutatis.counterfactual.languages import available_languages
from mutatis.data.rewritten import rewritten_pairs
from mutatis.errors import MutatisError

SAMPLE = Path(mutatis.corpus.__file__).parent / "sample" / "es_sample.conllu"
_SHOWN = 3  # of a user's pairs, with their focus marked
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
    "english_ewt": PublicCorpus("UD_English-EWT", "en_ewt-ud-{part}.conllu", "en"),
    "portuguese_bosque": PublicCorpus("UD_Portuguese-Bosque", "pt_bosque-ud-{part}.conllu", "pt"),
    "german_gsd": PublicCorpus("UD_German-GSD", "de_gsd-ud-{part}.conllu", "de"),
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
    strict: bool = False
    scope: str = "noun"
    to: str | None = None
    columns: Sequence[str] | None = None
    focus: int | str | None = None
    group: str | bool | None = None  # these two name a column; true is the one of their own name
    split: str | bool | None = None
    holdout: Literal["sentence", "lemma"] = "sentence"

    @property
    def is_pairs_file(self) -> bool:
        return bool(self.path) and is_pairs_file(Path(str(self.path)).expanduser())

    def column(self, setting: str, pairs: Sequence[Pair]) -> list[str]:
        """Each pair's cell in the column that "group" or "split" names."""
        name = setting if getattr(self, setting) is True else getattr(self, setting)
        return column_of(pairs, name, f"corpus.{setting}")

    @classmethod
    def named(cls, name: str) -> "CorpusSpec":
        return cls(name, language=PUBLIC[name].language if name in PUBLIC else "es")

    def locate(self, feature: Feature | None) -> CorpusFiles:
        if not self.is_pairs_file:
            if (feature := feature or "gender") not in VALUES:
                raise MutatisError(
                    f"feature={feature}: in a treebank, only {' and '.join(VALUES)} can be flipped;"
                    " for any other contrast, give your own pairs as corpus.path"
                )
            if self.columns or self.focus is not None:
                raise MutatisError("corpus.columns and corpus.focus apply only to a file of pairs")
        if self.path == "":
            raise MutatisError("corpus.path is empty; name a file, or leave it out")
        if self.path is not None:
            return _own_files(Path(self.path).expanduser())
        if self.name not in ("auto", "sample", *PUBLIC):
            raise MutatisError(f"no corpus {self.name!r}; use auto, sample, {', '.join(PUBLIC)}")
        is_own = (
            self.language not in available_languages()
        )  # a folder, which the text is checked against
        if not is_own and self.language != (language := self.named(self.name).language):
            raise MutatisError(
                f"the corpus {self.name} is in {language}, but corpus.language={self.language}"
            )
        if self.name in PUBLIC:
            return _public_files(self.name, str(feature))
        if self.name == "auto":
            try:
                return _public_files("ancora", str(feature))
            except UnavailableError as error:
                rule = "!" * 78
                insist(
                    f"{rule}\nAnCora is not available: {error}.\nRUNNING ON THE BUNDLED SAMPLE. "
                    f"It is small and model-written: do not publish these numbers.\n{rule}"
                )
        return CorpusFiles("sample", [SAMPLE], [])

    def read(self, path: Path, feature: Feature | None, skipped: Counter[str]) -> list[Pair]:
        """One file's pairs. The nouns and rows that gave none are counted in `skipped`."""
        if not is_pairs_file(path):
            lexicon = Path(self.lexicon).expanduser() if self.lexicon else None
            return rewritten_pairs(
                path,
                feature or "gender",
                self.language,
                lexicon,
                self.skip_malformed,
                skipped,
                strict=self.strict,
                scope=self.scope,
                to=self.to,
            )
        others = [name for name in (self.group, self.split) if isinstance(name, str)]
        pairs = read_pairs(
            path,
            skipped,
            feature=feature,
            columns=self.columns,
            focus=self.focus,
            other_columns=others,
        )
        skipped.update("identical sides" for pair in pairs if not pair.is_edited)
        pairs = [pair for pair in pairs if pair.is_edited]
        if feature is None and len(found := sorted({pair.feature for pair in pairs})) > 1:
            if "gender" not in found:
                raise MutatisError(f"{path} has several features; set feature= to one of {found}")
            feature = "gender"
        feature = feature or (pairs[0].feature if pairs else None)
        wanted = [pair for pair in pairs if pair.feature == feature]
        if pairs and not wanted:
            raise MutatisError(f"{path} has no {feature} pairs; set feature={pairs[0].feature}")
        skipped.update(f"a {pair.feature} pair" for pair in pairs if pair.feature != feature)
        if self.name == "templates" and self.path is None:
            # Neither side of a template is the original, and the file puts the masculine first.
            return [_reversed(pair) if i % 2 else pair for i, pair in enumerate(wanted)]
        if self.path is not None:
            for pair in wanted[:: max(1, len(wanted) // _SHOWN)][:_SHOWN]:
                notify(f"  {_marked(pair)}")
        return wanted


def column_of(pairs: Sequence[Pair], name: str, setting: str) -> list[str]:
    """Each pair's cell, as text, in a column that its file passed through or in one of its own."""
    rows = [
        {"lemma": p.lemma, "from": p.source, "to": p.target, "sent_id": p.sent_id}
        | {"language": p.language, "feature": p.feature, **p.extra}
        for p in pairs
    ]
    column = column_named(name, dict.fromkeys(key for row in rows for key in row), setting)
    return ["" if row.get(column) is None else str(row[column]).strip() for row in rows]


def _marked(pair: Pair) -> str:
    sides = zip((pair.source, pair.target), pair.texts, pair.spans["focus"], strict=True)
    return "  →  ".join(
        f"{value}: {text[:start][-60:]}[{text[start:end]}]{text[end:][:60]}"
        for value, text, (start, end) in sides
    )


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
        warn(f"this run goes without the {part} file: {failure}")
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
