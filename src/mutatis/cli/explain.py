"""`mutatis explain`: which rule changed each word of one sentence, or declined its noun."""

import argparse
from collections import Counter
from pathlib import Path

from mutatis.corpus.plain_text import Parser, sentences_of
from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.explanation import explain
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.stream import check_language
from mutatis.errors import MutatisError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", help="a sentence, which needs spaCy, or a CoNLL-U or .txt file")
    add("--feature", help="what to flip: gender or number. By default, each in turn")
    add("--noun", help="the noun as written, or its word id. By default, every noun")
    add("--sentence", metavar="ID", help="a sent_id, or a place in the file counted from 1")
    add("--language", default="es", help="es (default), de, en, fr, it, pt, or a folder")
    add("--strict", action="store_true", help="apply the strict rules too")
    add("--lexicon", type=Path, help="more person nouns: 'masculine feminine' rows")
    add("--spacy-model", help="read the source as plain text, with this spaCy pipeline or folder")


def run(args: argparse.Namespace) -> None:
    language = load_language(args.language, args.lexicon, args.strict)
    features = [language.feature(args.feature).name] if args.feature else list(language.flippable)
    parser = Parser(args.spacy_model or language.spacy_model)
    name, found = sentences_of(args.source, parser, bool(args.spacy_model), Counter(), False)
    sentence = _chosen(list(found), args.sentence, name)
    check_language([sentence], language, name)
    nouns = _nouns(sentence, args.noun, language)
    print(sentence.text)
    for word_id in nouns:
        for feature in features:
            print("", *explain(sentence, word_id, feature, language), sep="\n")


def _chosen(sentences: list[Sentence], wanted: str | None, name: str) -> Sentence:
    if not sentences:
        raise MutatisError(f"{name} has no sentences: it is empty")
    if wanted is None and len(sentences) > 1:
        raise MutatisError(f"{name} has {len(sentences):,} sentences; choose one with --sentence")
    by_place = {str(place): sentence for place, sentence in enumerate(sentences, start=1)}
    by_id = {sentence.sent_id: sentence for sentence in sentences}
    if chosen := (by_place | by_id).get(wanted or "1"):
        return chosen
    raise MutatisError(f"{name}: {unknown(wanted, 'sent_id or place of a sentence', by_id)}")


def _nouns(sentence: Sentence, wanted: str | None, language: Language) -> list[int]:
    """Their word ids. A form that occurs twice is explained twice."""
    if wanted is None:
        pronouns = {x for name in language.flippable for x in language.words[f"{name}_pronouns"]}
        words = [x for x in sentence.words if x.upos == "NOUN" or x.form.lower() in pronouns]
        if not words:
            raise MutatisError("no word of the sentence is tagged as a noun; name one with --noun")
    else:
        words = [x for x in sentence.words if wanted.lower() in (str(x.id), x.form.lower())]
        if not words:
            forms = [word.form for word in sentence.words]
            raise MutatisError(unknown(wanted, "word of the sentence", forms))
    return [word.id for word in words]
