"""Tiny random models, with a tokenizer trained on the bundled sample. They need no download."""

from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from mutatis.data.corpora import SAMPLE
from mutatis.models.architectures import is_decoder
from mutatis.models.loading import LanguageModel

_SPECIALS = ["<s>", "<pad>", "</s>", "<mask>"]


@cache
def _vocabulary():
    lines = SAMPLE.read_text(encoding="utf-8").splitlines()
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1200,
        special_tokens=_SPECIALS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer.to_str()


def tiny_tokenizer(masked):
    """For a masked model it adds special tokens. A decoder's has no pad token, like GPT-2's."""
    backend = Tokenizer.from_str(_vocabulary())
    tokens = {"bos_token": "<s>", "eos_token": "</s>"}
    if masked:
        backend.post_processor = processors.TemplateProcessing(
            single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
        )
        tokens |= {"pad_token": "<pad>", "mask_token": "<mask>"}
        tokens |= {"cls_token": "<s>", "sep_token": "</s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **tokens)


def tiny_model(model_type, seed=0, **changes):
    """With its language-model head: 2 layers of 4 heads, 32 wide."""
    settings = {
        "vocab_size": 1200,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 64,
        "max_position_embeddings": 128,
        "initializer_range": 0.2,
        "bos_token_id": 0,
        "pad_token_id": 1,
        "eos_token_id": 2,
    }
    config = transformers.AutoConfig.for_model(model_type, **settings | changes)
    decoder = is_decoder(config)
    kind = transformers.AutoModelForCausalLM if decoder else transformers.AutoModelForMaskedLM
    torch.manual_seed(seed)
    return LanguageModel(kind.from_config(config).eval(), tiny_tokenizer(masked=not decoder))


def save_tiny(model_type, folder, seed=0, **changes):
    model = tiny_model(model_type, seed, **changes)
    model.network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    return folder
