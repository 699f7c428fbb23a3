"""Counterfactuals for a whole treebank, one sentence in memory at a time."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mutatis.corpus.pairs import Feature, Pair
from mutatis.corpus.plain_text import sentences_of
from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.annotation import FOCUS_COMMENT, ORIGINAL_COMMENT
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages import available_languages, load_language
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.rewriter import Rewrite, check_feature, rewrite, rewrite_nouns
from mutatis.counterfactual.rules import Declined
from mutatis.errors import MutatisError

Source = str | os.PathLike[str] | Iterable[Any]

_SAMPLED_SENTENCES = 50


def augment(
    source: Source,
    feature: Feature,
    *,
    language: str | Path = "es",
    lexicon: Path | str | None = None,
    skip_malformed: bool = False,
    rejections: Counter[str] | None = None,
    spacy_model: str | None = None,
    strict: bool = False,
    judge: Callable[[Pair], bool] | None = None,
) -> Iterator[Pair]:
    """Yield a pair for each noun that can change.

    `source` is a CoNLL-U or .txt file, a text, or a list of texts, spaCy Docs or sentences.
    Whatever gets no pair is counted by reason in `rejections`.
    """
    results = rewrite_treebank(
        source,
        feature,
        language=language,
        lexicon=lexicon,
        skip_malformed=skip_malformed,
        rejections=rejections,
        spacy_model=spacy_model,
        strict=strict,
        judge=judge,
    )
    return (result.pair for _, each in results for result in each if isinstance(result, Rewrite))


def rewrite_treebank(
    source: Source,
    feature: Feature,
    *,
    language: str | Path = "es",
    lexicon: Path | str | None = None,
    skip_malformed: bool = False,
    rejections: Counter[str] | None = None,
    spacy_model: str | None = None,
    strict: bool = False,
    judge: Callable[[Pair], bool] | None = None,
) -> Iterator[tuple[Sentence, list[Rewrite | Rejection]]]:
    """As `augment`, but yield each sentence with each noun's result."""
    check_feature(feature)
    if judge and feature != "number":
        raise MutatisError("a judge is for number: for gender it would select on the model's bias")
    rules = load_language(language, lexicon, strict)
    counts: Counter[str] = Counter() if rejections is None else rejections
    skipped_before = counts.total()
    name, sentences = sentences_of(source, rules.spacy_model, spacy_model, counts, skip_malformed)
    sample = list(islice(sentences, _SAMPLED_SENTENCES))
    if not sample:
        skipped = counts.total() - skipped_before
        found = f"only malformed sentences ({skipped})" if skipped else "no sentences: it is empty"
        raise MutatisError(f"{name} has {found}")
    _check_language(sample, rules, name)

    last_original = None
    for sentence in chain(sample, sentences):
        original = sentence.comment(ORIGINAL_COMMENT)
        focus = sentence.comment(FOCUS_COMMENT) or ""
        if original is None:
            last_original = sentence.sent_id
            results = list(rewrite_nouns(sentence, feature, rules))
        elif original == last_original:
            counts["counterfactual of the sentence before"] += 1
            continue
        elif focus.isdecimal():  # its other nouns would repeat the pairs of its siblings
            results = [rewrite(sentence, int(focus), feature, rules)]
        else:
            results = list(rewrite_nouns(sentence, feature, rules))
        results = _sifted(results, rules, judge)
        counts.update(result.reason.value for result in results if isinstance(result, Rejection))
        yield sentence, results


def _sifted(
    results: list[Rewrite | Rejection], language: Language, judge: Callable[[Pair], bool] | None
) -> list[Rewrite | Rejection]:
    """With each pair once, and only those that the judge keeps."""
    seen: set[str] = set()
    for place, result in enumerate(results):
        if isinstance(result, Rewrite):
            is_repeat = (text := result.pair.counterfactual) in seen
            if is_repeat or (judge and not judge(result.pair)):
                noun = result.pair.words("focus")[0]
                declined = Declined("same_pair" if is_repeat else "judged_unlikely", noun)
                results[place] = language.rules.rejection(declined, noun)
            seen.add(text)
    return results


def _check_language(sample: list[Sentence], language: Language, name: str) -> None:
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
    if _known_share(forms, best) >= needed:
        advice = f"it looks like {best.name}, so set the language to {best.code}"
    else:
        advice = f"the supported languages are {', '.join(sorted(available_languages()))}"
    raise MutatisError(f"{name} is not in {language.name} (language {language.code}); {advice}")


def _known_share(forms: list[str], language: Language) -> float:
    tables = (language.words["function_words"], language.determiners, language.contractions)
    known = sum(any(form in table for table in tables) for form in forms)
    return known / len(forms) if forms else 1.0
