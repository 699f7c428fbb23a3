import re
import signal
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoConfig

from mutatis.corpus.pairs import Pair
from mutatis.data.features import extract, words_at
from mutatis.encoding.encoder import TOO_LONG, FrozenEncoder, Word
from mutatis.errors import MutatisError
from mutatis.mediation import Site, intervene
from mutatis.models.alignment import tokenize
from mutatis.models.loading import ModelSpec
from tests.mediation.models import build
from tests.tiny import save_tiny, tiny_model

TEXTS = ["La vecina llegó.", "El vecino llegó.", "Ayer mi vecina compró un extraordinario sofá."]
WORDS = [Word(text, re.search(r"vecin\w", text).span()) for text in TEXTS]


def plain_vectors(model, word):
    """[layer, width], by transformers' own character lookup, one sentence at a time."""
    encoded = model.tokenizer(word.text, return_tensors="pt")
    is_started = model.is_decoder and model.network.config.model_type != "xlnet"
    ids = [model.tokenizer.bos_token_id] * is_started + encoded["input_ids"][0].tolist()
    with torch.no_grad():
        states = model.network(torch.tensor([ids]), output_hidden_states=True).hidden_states
    tokens = [-1 if model.is_decoder else 0]
    if word.span:
        tokens = sorted({is_started + encoded.char_to_token(char) for char in range(*word.span)})
    return torch.stack([layer[0, tokens].mean(dim=0) for layer in states])


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "llama"])
@pytest.mark.parametrize("batch_tokens", [1, 4096])
def test_vectors_equal_a_plain_forward_pass(tmp_path, family, batch_tokens):
    model = tiny_model(family)
    words = WORDS + [Word(text) for text in TEXTS]
    expected = torch.stack([plain_vectors(model, word) for word in words], dim=1)
    encoder = FrozenEncoder(model, cache=tmp_path, batch_tokens=batch_tokens).train()
    assert encoder.encode(words + words) == {}
    for layer in encoder.layers:
        torch.testing.assert_close(
            encoder.vectors(words, layer), expected[layer], atol=2e-5, rtol=0
        )
    assert encoder.sentences_encoded == len(TEXTS)


def test_a_second_encoder_makes_no_forward_pass(tmp_path, tiny_bert, monkeypatch):
    FrozenEncoder(ModelSpec(str(tiny_bert)).load(), cache=tmp_path).encode(WORDS)
    second = FrozenEncoder(ModelSpec(str(tiny_bert)).load(head=True), cache=tmp_path)
    monkeypatch.setattr(type(second.network), "forward", lambda *_, **__: pytest.fail("a pass"))
    second.encode(WORDS)
    assert second.vectors(WORDS, 1).shape == (3, 32)


@pytest.mark.parametrize("kind", ["residual", "attention"])
def test_an_intervention_never_reaches_the_cache(tmp_path, kind):
    model = tiny_model("bert")
    with intervene(model, {Site(kind, 1): torch.zeros_like}), pytest.raises(MutatisError):
        FrozenEncoder(model, cache=tmp_path).vectors(WORDS)
    found = FrozenEncoder(model, cache=tmp_path).vectors(WORDS)[0]
    torch.testing.assert_close(found, plain_vectors(model, WORDS[0])[-1], atol=2e-5, rtol=0)


def test_edited_weights_get_vectors_of_their_own(tmp_path, tiny_bert):
    model = ModelSpec(str(tiny_bert)).load()
    encoder = FrozenEncoder(model, cache=tmp_path)
    before = encoder.vectors(WORDS)
    model.network.get_input_embeddings().weight.neg_()
    after = encoder.vectors(WORDS)
    assert not torch.allclose(before, after)
    torch.testing.assert_close(after[0], plain_vectors(model, WORDS[0])[-1], atol=2e-5, rtol=0)


def test_a_request_to_stop_is_not_put_off(tmp_path, tiny_bert):
    encoder, seen = FrozenEncoder(ModelSpec(str(tiny_bert)).load(), cache=tmp_path), []
    encoder._fill = lambda *_: seen.append(signal.getsignal(signal.SIGTERM))
    encoder.encode(WORDS)
    assert set(seen) == {signal.getsignal(signal.SIGTERM)}


@pytest.mark.parametrize("damage", ["cut", "flipped", "renamed rows", "deleted"])
def test_a_damaged_shard_is_made_again(tmp_path, damage):
    encoder = FrozenEncoder(tiny_model("bert"), cache=tmp_path)
    expected = encoder.vectors(WORDS)
    for shard in tmp_path.rglob("*.safetensors"):
        content = shard.read_bytes()
        shard.unlink()
        first, second = (word.key.encode() for word in WORDS[:2])
        swapped = (
            content.replace(first, b"#" * 32).replace(second, first).replace(b"#" * 32, second)
        )
        damaged = {
            "cut": content[:-40],
            "flipped": content[:-4] + b"\0\0\0A",
            "renamed rows": swapped,
        }
        if damage in damaged:
            shard.write_bytes(damaged[damage])
    for reader in (FrozenEncoder(tiny_model("bert"), cache=tmp_path), encoder):
        torch.testing.assert_close(reader.vectors(WORDS), expected)


def test_other_weights_never_share_features(tmp_path):
    name = str(save_tiny("bert", tmp_path))
    variants = [{}, {"random": True, "seed": 5}, {"random": True, "seed": 6}, {"dtype": "bfloat16"}]
    prints = [ModelSpec(name, **changes).load().fingerprint for changes in variants]
    assert prints == [ModelSpec(name, **changes).load().fingerprint for changes in variants]
    save_tiny("bert", tmp_path, seed=1)
    assert len({*prints, ModelSpec(name).load().fingerprint}) == 5


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
def test_a_sentence_at_the_limit_fits_and_a_longer_one_is_refused(tmp_path, family):
    model = tiny_model(family)
    room = model.max_tokens - len(model.tokenizer("La")["input_ids"]) - model.is_decoder
    fits, too_long = (Word("La" + " la" * n, (0, 2)) for n in (room, room + 1))
    assert FrozenEncoder(model, cache=tmp_path).encode([fits, too_long]) == {too_long: TOO_LONG}


def test_half_precision_gives_float32_and_nan_is_an_error(tmp_path, tiny_bert):
    model = ModelSpec(str(tiny_bert), dtype="bfloat16").load()
    assert FrozenEncoder(model, cache=tmp_path).vectors(WORDS).dtype == torch.float32
    model.network.embeddings.LayerNorm.bias[0] = torch.nan
    with pytest.raises(MutatisError, match="NaN"):
        FrozenEncoder(model, cache=tmp_path).encode(WORDS)


def test_a_model_folder_with_parts_missing_is_refused(tmp_path):
    model = tiny_model("bert")
    model.network.base_model.save_pretrained(tmp_path)
    with pytest.raises(MutatisError, match="tokenizer"):
        ModelSpec(str(tmp_path)).load()
    model.tokenizer.save_pretrained(tmp_path)
    with pytest.raises(MutatisError, match="would be random"):
        ModelSpec(str(tmp_path)).load(head=True)
    with pytest.raises(MutatisError, match="no such folder"):
        ModelSpec(str(tmp_path / "absent")).load()


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
        "distilbert/distilgpt2",
    ],
)
def test_real_tokenizers_find_the_word_in_context(shared, name):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    for text in ["Profesora, llame a la profesora", "Pues… profesora, sí", "la  profesora [MASK]"]:
        start = text.rindex("profesora")
        (tokens,) = tokenize(tokenizer, [text])
        word = tokens.of((start, start + 9))
        assert tokenizer.decode(tokens.ids[word.start : word.stop]).strip() == "profesora"
        assert tokens.offsets[word.stop - 1][1] == start + 9
        assert tokens.ids == tokenizer(text, add_special_tokens=False).input_ids


@pytest.mark.parametrize("kind", ["gpt2", "bert", "t5"])
def test_a_folder_with_no_tokenizer_is_refused(tmp_path, kind):
    AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(MutatisError, match="no tokenizer files"):
        ModelSpec(str(tmp_path)).load(seq2seq=True)


def counted(encoder):
    """The tokens that each later forward pass gets."""
    counts, forward = [], encoder.network.forward
    encoder.network.forward = lambda **x: counts.append(x["input_ids"].numel()) or forward(**x)
    return counts


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("gpt2", {}),
        ("gpt_neox", {}),
        ("mistral", {"sliding_window": 9, "num_key_value_heads": 2}),
        ("bloom", {}),
        ("xlnet", {}),
        ("bert", {}),
        ("convbert", {"embedding_size": 32}),
        ("fnet", {}),
    ],
)
def test_every_layout_gives_the_vectors_of_whole_sentences(tmp_path, family, changes):
    model = build(family, **changes)
    texts = [f"{a} vecina {b} que la casa era de un niño" for a in ("La", "Ayer mi") for b in "yo"]
    texts += [f"{texts[0]}{' y' * count}" for count in (1, 2)]
    words = [Word(text, x.span()) for text in texts for x in re.finditer("vecina|casa|niño", text)]
    encoder = FrozenEncoder(model, cache=tmp_path, batch_tokens=64)
    expected = torch.stack([plain_vectors(model, word) for word in words], dim=1)
    torch.testing.assert_close(encoder.vectors(words, "all"), expected, atol=2e-5, rtol=0)


def test_a_decoder_encodes_a_shared_opening_once_and_nothing_after_the_word(tmp_path):
    model, opening = tiny_model("gpt2"), "Ayer dijo que"
    encoder = FrozenEncoder(model, cache=tmp_path)
    encoder.encode(WORDS[:1])
    counts = counted(encoder)
    encoder.encode(Word(f"{opening} {word} de la casa", (14, 16)) for word in ("el", "la"))
    assert counts == [1 + len(model.tokenizer.encode(opening)) + 2]


@pytest.mark.parametrize("limit", [3, 4])
def test_a_large_run_stores_only_what_it_asked_for(tmp_path, monkeypatch, limit):
    monkeypatch.setattr("mutatis.data.features.LARGE_RUN", limit)
    pairs = [Pair.from_texts(f"Y {x} dijo", f"Y {x}s dijo", feature="f") for x in "aeio"]
    encoder = FrozenEncoder(tiny_model("bert"), cache=tmp_path)
    (features,) = extract(encoder, [pairs], "focus", layers=[1])
    noun, whole = (words_at(pairs[0], at)[0] for at in ("focus", "cls"))
    assert encoder.cache.has(noun.key, [1])
    assert encoder.cache.has(noun.key, [2]) == encoder.cache.has(whole.key, [1]) == (limit == 4)
    for layer in (1, 2):
        expected = plain_vectors(encoder.model, noun)[layer]
        torch.testing.assert_close(features.vectors(layer)[0, 0], expected, atol=2e-5, rtol=0)


def test_the_cost_is_said_first_and_a_full_disk_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mutatis.encoding.cost._LARGE_ROWS", 1)
    encoder = FrozenEncoder(tiny_model("bert"), cache=tmp_path)
    encoder.encode(WORDS[:2])
    assert re.search(r"will take about \d+ min, and [\d.]+ GB of disk", capsys.readouterr().err)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(MutatisError, match="GB free"):
        encoder.encode(WORDS)
