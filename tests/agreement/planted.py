"""A toy language, and models built by hand whose one working head copies the noun's features."""

from itertools import product

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from mutatis.corpus.pairs import VALUES, Change, Pair
from mutatis.models.loading import LanguageModel

LAYER, HEAD, WIDTH = 1, 2, 64
ENDINGS = {(0, 0): "o", (1, 0): "a", (0, 1): "os", (1, 1): "as"}  # by gender and number
ARTICLES = {(0, 0): "el", (1, 0): "la", (0, 1): "los", (1, 1): "las"}
NOUNS = ["niñ", "gat", "abuel", "alumn", "vecin", "amig", "tí", "perr", "hij", "chic"]
ADJECTIVES = ["alt", "buen", "nuev", "car"]
ADVERBS = ["tan", "muy", "casi siempre tan"]

# Orthonormal and orthogonal to the all-ones vector, so that a layer norm only rescales them.
_random = torch.randn(WIDTH, WIDTH - 1, generator=torch.Generator().manual_seed(0))
_BASIS = torch.linalg.qr(torch.cat([torch.ones(WIDTH, 1), _random], dim=1)).Q.T[1:]
READ, WRITTEN, IS_NOUN, REST = _BASIS[:2], _BASIS[2:4], _BASIS[4], _BASIS[5:]
DIRECTIONS = dict(zip(VALUES, READ, strict=True))


def toy_pairs():
    cells = [(0, 0), (1, 1), (0, 0), (0, 1), (1, 0)]
    for k, (noun, adjective, adverb) in enumerate(product(NOUNS, ADJECTIVES, ADVERBS)):
        cell = cells[k % len(cells)]
        for axis, (feature, values) in enumerate(VALUES.items()):
            flipped = tuple(value ^ (n == axis) for n, value in enumerate(cell))
            sides = [
                [ARTICLES[each], noun + ENDINGS[each], adverb, adjective + ENDINGS[each]]
                for each in (cell, flipped)
            ]
            det, focus, _, target = zip(*map(_spans, sides), strict=True)
            changes = (
                Change(1, *det, "DET", "determiner"),
                Change(2, *focus, "NOUN", "focus"),
                Change(4, *target, "ADJ", "modifier"),
            )
            source, to = values[cell[axis]], values[flipped[axis]]
            texts = map(" ".join, sides)
            yield Pair(str(k), 2, feature, source, to, *texts, {"focus": focus}, changes)


def _spans(words):
    starts = [sum(len(word) + 1 for word in words[:k]) for k in range(len(words))]
    return [(start, start + len(word)) for start, word in zip(starts, words, strict=True)]


@torch.no_grad()
def planted_model(kind):
    tokenizer = _tokenizer(masked=kind == "bert")
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_hidden_layers=3,
        num_attention_heads=4,
        intermediate_size=8,
        max_position_embeddings=16,
        tie_word_embeddings=False,
        bos_token_id=None,
        eos_token_id=None,
    )
    auto = {"bert": "AutoModelForMaskedLM", "gpt2": "AutoModelForCausalLM"}[kind]
    network = getattr(transformers, auto).from_config(config).eval().requires_grad_(False)
    for name, parameter in network.named_parameters():
        parameter.fill_(name.endswith("weight") and parameter.ndim == 1)  # layer norms' gains

    noise = torch.randn(len(tokenizer), len(REST), generator=torch.Generator().manual_seed(1))
    inputs, outputs = network.get_input_embeddings().weight, network.get_output_embeddings().weight
    inputs += 7 * torch.nn.functional.normalize(noise) @ REST
    for cell, ending in ENDINGS.items():
        signs = 1.0 - 2 * torch.tensor(cell)
        for stem in NOUNS:
            lexical = inputs[tokenizer.vocab[stem + "o"]] @ REST.T @ REST
            inputs[tokenizer.vocab[stem + ending]] = lexical + 2 * signs @ READ + 3 * IS_NOUN
        for stem in ADJECTIVES:
            outputs[tokenizer.vocab[stem + ending]] = signs @ WRITTEN

    query, (key, value, out) = torch.zeros(WIDTH), torch.zeros(3, WIDTH, WIDTH)
    first = HEAD * WIDTH // 4
    query[first], key[first] = 20, IS_NOUN
    value[first : first + 2], out[:, first : first + 2] = READ, 0.5 * WRITTEN.T
    if kind == "bert":
        attention = network.bert.encoder.layer[LAYER].attention
        attention.self.query.bias += query
        attention.self.key.weight += key
        attention.self.value.weight += value
        attention.output.dense.weight += out
        transform = network.cls.predictions.transform.dense
        transform.weight += torch.eye(WIDTH)
        transform.bias += 10  # where GELU is linear
    else:
        attention = network.transformer.h[LAYER].attn
        attention.c_attn.bias[:WIDTH] += query
        attention.c_attn.weight[:, WIDTH:] += torch.cat([key, value]).T
        attention.c_proj.weight += out.T
    return LanguageModel(network, tokenizer)


def _tokenizer(masked):
    words = ["[UNK]", "[CLS]", "[SEP]", "[MASK]", *ARTICLES.values(), *" ".join(ADVERBS).split()]
    words += [stem + ending for stem in NOUNS + ADJECTIVES for ending in ENDINGS.values()]
    vocabulary = {word: k for k, word in enumerate(dict.fromkeys(words))}
    backend = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    if masked:
        backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="[UNK]", mask_token="[MASK]" if masked else None
    )
