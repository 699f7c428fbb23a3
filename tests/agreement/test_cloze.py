"""What the model is shown, checked against inputs written out by hand."""

import re
from dataclasses import replace
from functools import cache

import pytest
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from mutatis.corpus.pairs import Change, Pair
from mutatis.counterfactual import augment
from mutatis.data.clozes import NO_TARGET, make_clozes
from mutatis.data.corpora import SAMPLE
from mutatis.mediation.tasks.cloze import make_cloze, targets
from mutatis.mediation.tasks.examples import WORD_END, UnusablePrompt
from mutatis.models.loading import LanguageModel
from tests.tiny import tiny_model

TAGS = {"focus": "NOUN", "modifier": "ADJ", "predicate": "ADJ", "verb": "VERB", "auxiliary": "AUX"}
PIECES = """[UNK] [CLS] [SEP] [MASK] ' . , ayer hoy y bien muy con hablé del de la el los profesor
##a ##es ##s ##o ##os nuev llegó llegaron está están cansad alto le les chat s se est sont un
gran grandes amigo periodista dos tres uno l gli ##i amic è sono arrivat livre beau beaux lit"""


def pair_of(marked):
    """From a text with {before|after|relation} for each change."""
    texts, changes = ["", ""], []
    for k, part in enumerate(re.split(r"[{}]", marked)):
        *forms, relation = part.split("|") if k % 2 else (part, part, None)
        spans = [(len(t), len(t) + len(form)) for t, form in zip(texts, forms, strict=True)]
        texts = [text + form for text, form in zip(texts, forms, strict=True)]
        if relation == "focus":
            focus = tuple(spans)
        if forms[0] != forms[1]:
            changes.append(Change(k, *spans, TAGS.get(relation, "DET"), relation))
    return Pair("1", 1, "number", "Sing", "Plur", *texts, {"focus": focus}, tuple(changes))


@cache
def model_of(kind):
    backend = Tokenizer(models.WordPiece({p: k for k, p in enumerate(PIECES.split())}))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.BertPreTokenizer(), decoders.Fuse()
    if kind == "bert":
        backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="[UNK]", mask_token="[MASK]"
    )
    return LanguageModel(tiny_model(kind, max_position_embeddings=20).network, tokenizer)


def shown(kind, marked, which=-1, **options):
    pair, model = pair_of(marked), model_of(kind)
    cloze = make_cloze(model, pair, targets(pair)[which], **options)
    inputs = []
    for run, nouns in zip(cloze.passes, cloze.nouns, strict=True):
        for text, noun in zip(run[:2], nouns, strict=True):
            tokens = model.tokenizer.convert_ids_to_tokens(text.ids)
            tokens[noun[-1]] += "!"
            for position, token, weight in text.readings:
                name = "END" if token == WORD_END else model.tokenizer.convert_ids_to_tokens(token)
                tokens[position] += f"({'-+'[weight > 0]}{name})"
            inputs.append(" ".join(tokens).removeprefix("[CLS] ").removesuffix(" [SEP]"))
    return [each.replace("[MASK]", "_") for each in inputs]


PHRASE = "{el|los|determiner} {profesor|profesores|focus}"
TIRED = PHRASE + " {está|están|auxiliary} muy {cansado|cansados|predicate} hoy ."


# Brackets hold what is read at a token, and "!" marks the noun's last subword.
@pytest.mark.parametrize(
    ("kind", "marked", "options", "expected"),
    [
        (
            "bert",
            TIRED,
            {},
            "el profesor! _ muy cansad _(-##o)(+##os) hoy ."
            " | los profesor ##es! _ muy cansad _(-##o)(+##os) hoy .",
        ),
        (
            "bert",
            TIRED,
            {"which": 0, "mask_phrase": True},
            "_ profesor! _(-está)(+están) muy _ hoy ."
            " | _ profesor ##es! _(-está)(+están) muy _ hoy .",
        ),
        (
            "gpt2",
            TIRED,
            {"which": 0, "mask_phrase": True},
            "el profesor!(-está) está(-END) | los profesor ##es!(-está) está(-END)"
            " | el profesor!(+están) están(+END) | los profesor ##es!(+están) están(+END)",
        ),
        (
            "bert",
            "ayer hablé {del|de la|determiner} {profesor|profesora|focus} {nuevo|nueva|modifier}"
            " hoy , bien",
            {"context": 1},
            "hablé del profesor! nuev _(-##o)(+##a) hoy"
            " | hablé de la profesor ##a! nuev _(-##o)(+##a) hoy",
        ),
        (
            "bert",
            "{llegó|llegaron|verb} y uno dos tres " + PHRASE + " {está|están|auxiliary} bien",
            {"context": 1},
            "tres el profesor! _(-está)(+están) bien"
            " | tres los profesor ##es! _(-está)(+están) bien",
        ),
        (
            "bert",
            "{le|les|determiner} {chat|chats|focus} {s'|se |spelling}{est|sont|auxiliary} bien",
            {},
            "le chat! _ _(-est)(+sont) bien | les chat ##s! _ _(-est)(+sont) bien",
        ),
        (
            "bert",
            "{alto|altos|modifier} {amigo|amigos|focus}",
            {},
            "_(-alto) amigo! | _(-alto) amigo ##s!"
            " | _(+alto) _ amigo! | _(+alto) _ amigo ##s!"
            " | alto _(+##s) amigo! | alto _(+##s) amigo ##s!",
        ),
        (
            "gpt2",
            "{el|la|determiner} {periodista|periodista|focus} {cansado|cansada|modifier} .",
            {},
            "el periodista!(-cansad) cansad(-##o) ##o(-END)"
            " | la periodista!(-cansad) cansad(-##o) ##o(-END)"
            " | el periodista!(+cansad) cansad(+##a) ##a(+END)"
            " | la periodista!(+cansad) cansad(+##a) ##a(+END)",
        ),
    ],
)
def test_inputs(kind, marked, options, expected):
    assert " | ".join(shown(kind, marked, **options)) == expected


@pytest.mark.parametrize(
    ("kind", "marked", "options", "reason"),
    [
        ("gpt2", TIRED, {}, "gives the answer away"),
        ("gpt2", "le {chat|chats|focus} {s'|se |spelling}{est|sont|auxiliary}", {}, "gives the"),
        ("gpt2", "{llegó|llegaron|verb} " + PHRASE, {}, "before the noun"),
        ("bert", PHRASE + " {llegó|xyz|verb}", {}, "vocabulary"),
        ("bert", PHRASE + " {llegó|llegaron|verb}" + " bien" * 15, {}, "limit of 20"),
        (
            "bert",
            "{el|la|determiner} {periodista|periodista|focus} {nuevo|nueva|modifier}",
            {"mask_phrase": True},
            "no word that the model sees",
        ),
        (
            "bert",
            "{un ||determiner}{amigo|amigos|focus} {llegó|llegaron|verb}",
            {"mask_phrase": True},
            "cannot be masked",
        ),
    ],
)
def test_refusals(kind, marked, options, reason):
    with pytest.raises(UnusablePrompt, match=reason):
        shown(kind, marked, **options)


def test_distance_counts_words_on_either_side():
    pair = pair_of("{llegó|llegaron|verb} hoy , " + TIRED)
    assert [make_cloze(model_of("bert"), pair, t).distance for t in targets(pair)] == [3, 1, 3]


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_every_pair_is_used_or_counted_and_the_draw_is_stable(kind):
    pairs, model = list(augment(SAMPLE, "gender")), tiny_model(kind)
    found = make_clozes(model, pairs, 2, seed=0)
    assert len(found) > 30
    assert len(found) + found.skipped.total() == len(pairs)
    assert found.skipped[NO_TARGET] == sum(not targets(pair) for pair in pairs)
    for test in found.tests:
        for side, (text, noun) in enumerate(zip(test.passes[-1][:2], test.nouns[-1], strict=True)):
            word = test.pair.texts[side][slice(*test.pair.spans["focus"][side])]
            assert model.tokenizer.decode(text.ids[noun.start : noun.stop]).strip() == word

    few, more = (found.capped(size, 0, "tests").tests for size in (5, 20))
    assert all(test in more for test in few)
    backwards = replace(found, tests=found.tests[::-1]).capped(5, 0, "tests").tests
    assert backwards == few[::-1]
    labels = [test.label for test in found.balanced(0).tests]
    assert abs(2 * sum(labels) - len(labels)) <= 1
