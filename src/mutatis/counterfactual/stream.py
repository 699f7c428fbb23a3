"""Counterfactuals for a whole treebank, one sentence in memory at a time."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mutatis.corpus.pairs import Feature, Pair
from mutatis.corpus.plain_text import Parser, sentences_of
from mutatis.corpus.sentence import ORIGINAL_COMMENT, Sentence
from mutatis.counterfactual.annotation import FOCUS_COMMENT
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages import available_languages, load_language
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.rewriter import Rewrite, rewrite, rewrite_nouns
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.whole import rewrite_people
from mutatis.errors import MutatisError

Source = str | os.PathLike[str] | Iterable[Any]

_SAMPLED_SENTENCES = 50


@dataclass(frozen=True)
class Rewriter:
    """The choices of `augment`, checked."""

    feature: Feature
    language: str | Path = "es"
    lexicon: Path | str | None = None
    strict: bool = False
    judge: Callable[[Pair], bool] | None = None
    scope: str = "noun"
    to: str | None = None
    keep_plurals: bool = False

    def __post_init__(self) -> None:
        flip = self.rules.feature(self.feature)
        if self.judge and flip.of_persons:
            raise MutatisError("a judge is for number: for gender it would select on its own bias")
        if self.scope not in ("noun", "sentence"):
            raise MutatisError(f"unknown scope {self.scope!r}; choose noun or sentence")
        if self.to not in (None, *flip.flips.values()):
            targets = sorted(set(flip.flips.values()), reverse=True)
            raise MutatisError(f"to={self.to}: choose {' or '.join(targets)}")
        if self.scope == "sentence" and (not flip.of_persons or self.strict):
            raise MutatisError("the scope sentence is for gender, and has no strict rules")
        if self.keep_plurals and self.scope != "sentence":
            raise MutatisError("keeping plurals applies only to the scope sentence")

    @cached_property
    def rules(self) -> Language:
        return load_language(self.language, self.lexicon, self.strict)

    def __getstate__(self) -> dict[str, Any]:
        """Without the compiled rules, which cannot be sent to another process."""
        return {name: value for name, value in vars(self).items() if name != "rules"}

    def results(self, sentence: Sentence) -> list[Rewrite | Rejection]:
        """One for each noun, or one for the whole sentence."""
        focus = sentence.comment(FOCUS_COMMENT) or ""
        if self.scope == "sentence":
            flip = self.rules.feature(self.feature)
            return [rewrite_people(sentence, flip, self.rules, self.to, self.keep_plurals)]
        if sentence.comment(ORIGINAL_COMMENT) and focus.isdecimal():
            # Its other nouns would repeat the pairs of its siblings.
            return self._sifted([rewrite(sentence, int(focus), self.feature, self.rules)])
        return self._sifted(rewrite_nouns(sentence, self.feature, self.rules))

    def _sifted(self, results: Iterable[Rewrite | Rejection]) -> list[Rewrite | Rejection]:
        kept, seen = [], set[str]()
        for result in results:
            if isinstance(result, Rewrite) and (rule := self._objection(result.pair, seen)):
                noun = result.pair.words("focus")[0]
                result = self.rules.rules.rejection(Declined(rule, noun), noun)
            kept.append(result)
        return kept

    def _objection(self, pair: Pair, seen: set[str]) -> str | None:
        if pair.counterfactual in seen:
            return "same_pair"
        seen.add(pair.counterfactual)
        if self.to and pair.target != self.to:
            return "other_direction"
        return "judged_unlikely" if self.judge and not self.judge(pair) else None


def augment(
    source: Source,
    feature: Feature,
    *,
    skip_malformed: bool = False,
    rejections: Counter[str] | None = None,
    spacy_model: str | None = None,
    **choices: Any,
) -> Iterator[Pair]:
    """Yield a pair for each noun that can change, or with `scope="sentence"` for each sentence.

    `source` is a CoNLL-U or .txt file, a text, or a list of texts, spaCy Docs or sentences.
    The choices are `language`, `lexicon`, `strict`, `judge`, `scope`, `to` and `keep_plurals`.
    Whatever gets no pair is counted by reason in `rejections`.
    """
    rewriter = Rewriter(feature, **choices)
    results = rewrite_treebank(source, rewriter, skip_malformed, rejections, spacy_model)
    return (result.pair for _, each in results for result in each if isinstance(result, Rewrite))


def rewrite_treebank(
    source: Source,
    rewriter: Rewriter,
    skip_malformed: bool = False,
    rejections: Counter[str] | None = None,
    spacy_model: str | None = None,
) -> Iterator[tuple[Sentence, list[Rewrite | Rejection]]]:
    """As `augment`, but yield each sentence with its results."""
    counts: Counter[str] = Counter() if rejections is None else rejections
    skipped_before = counts.total()
    parser = Parser(spacy_model or rewriter.rules.spacy_model, rewriter.scope == "sentence")
    name, sentences = sentences_of(source, parser, bool(spacy_model), counts, skip_malformed)
    sample = list(islice(sentences, _SAMPLED_SENTENCES))
    if not sample:
        skipped = counts.total() - skipped_before
        found = f"only malformed sentences ({skipped})" if skipped else "no sentences: it is empty"
        raise MutatisError(f"{name} has {found}")
    check_language(sample, rewriter.rules, name)

    last_original = None
    for sentence in chain(sample, sentences):
        original = sentence.comment(ORIGINAL_COMMENT)
        if original is None:
            last_original = sentence.sent_id
        elif original == last_original:
            counts["counterfactual of the sentence before"] += 1
            continue
        results = rewriter.results(sentence)
        counts.update(result.reason.value for result in results if isinstance(result, Rejection))
        yield sentence, results


def check_language(sample: list[Sentence], language: Language, name: str) -> None:
    # A parser for another language finds few function words, so plain forms are counted first.
    words = [word.form.lower() for sentence in sample for word in sentence.words]
    if len(words) >= 20 and (share := _known_share(words, language)) < 0.1:
        best = max(map(load_language, available_languages()), key=lambda x: _known_share(words, x))
        if _known_share(words, best) > 0.08 + 2 * share:
            raise _other_language(name, language, best)
    forms = [
        word.form.lower().replace("’", "'")
        for sentence in sample
        for word in sentence.words
        if word.upos in ("ADP", "DET", "CCONJ") and word.deprel != "flat"
    ]
    # A few words prove little: a short text may hold a foreign title.
    needed = 0.75 if len(forms) >= 20 else 0.4 if len(forms) >= 2 else 0.0
    if _known_share(forms, language) >= needed:
        return
    best = max(map(load_language, available_languages()), key=lambda x: _known_share(forms, x))
    raise _other_language(name, language, best if _known_share(forms, best) >= needed else None)


def _other_language(name: str, language: Language, likely: Language | None) -> MutatisError:
    if likely:
        advice = f"it looks like {likely.name}, so set the language to {likely.code}"
    else:
        advice = f"the supported languages are {', '.join(sorted(available_languages()))}"
    return MutatisError(f"{name} is not in {language.name} (language {language.code}); {advice}")


def _known_share(forms: list[str], language: Language) -> float:
    tables = (language.words["function_words"], language.determiners, language.contractions)
    known = sum(any(form in table for table in tables) for form in forms)
    return known / len(forms) if forms else 1.0
