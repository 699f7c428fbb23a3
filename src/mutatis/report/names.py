"""Short names for people, made just long enough that different things never share one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from mutatis.results.setups import DIGESTS

_MODELS = {
    "bert-base-multilingual-cased": "mBERT",
    "xlm-roberta-base": "XLM-R",
    "gpt2-small-spanish": "GPT-2-es",
    "distilgpt2": "DistilGPT-2",
    "gpt2": "GPT-2",
    "gpt2-medium": "GPT-2-medium",
    "gpt2-large": "GPT-2-large",
    "gpt2-xl": "GPT-2-XL",
    "bert-base-uncased": "BERT",
    "distilbert-base-uncased": "DistilBERT",
    "roberta-base": "RoBERTa",
    "xlnet-base-cased": "XLNet",
}
_CORPORA = {
    "ancora": "AnCora",
    "gsd": "Spanish GSD",
    "amini_ancora": "Amini et al.’s AnCora pairs",
    "amini_gsd": "Amini et al.’s GSD pairs",
    "french_gsd": "French GSD",
    "italian_isdt": "Italian ISDT",
    "english_ewt": "English EWT",
    "german_gsd": "German GSD",
    "portuguese_bosque": "Portuguese Bosque",
}
UNTRAINED = "-untrained"
PROBES = {"logreg": "logistic", "svm": "SVM", "linear_svm": "linear SVM"}
POSITIONS = {
    "focus": "focus word",
    "det": "determiner",
    "adj": "adjective",
    "cls": "sentence vector",
}
# These say only that two things differ, so they are stated where no setting says why.
_OPAQUE = {*DIGESTS, "folder"}


def model_name(label: Any) -> str:
    base = str(label).removesuffix(UNTRAINED)
    return _MODELS.get(base, base) + str(label).removeprefix(base)


def corpus_name(label: Any) -> str:
    return _CORPORA.get(str(label), str(label))


def qualifiers(groups: Sequence[Hashable], facts: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each item, the facts that are not the same throughout its group."""
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    result = [""] * len(groups)
    for indices in members.values():
        told: list[tuple[str, ...]] = [()] * len(indices)
        for key in dict.fromkeys(key for index in indices for key in facts[index]):
            values = [f"{key}={_value(facts[index].get(key))}" for index in indices]
            longer = [(*known, value) for known, value in zip(told, values, strict=True)]
            if len(set(longer)) > len(set(told)) if key in _OPAQUE else len(set(values)) > 1:
                told = longer
        for index, known in zip(indices, told, strict=True):
            result[index] = ", ".join(known)
    return result


def joined(*parts: Any) -> str:
    return " · ".join(str(part) for part in parts if part not in (None, ""))


def slug(text: str) -> str:
    """For a file's name: short, and the same on any file system and in LaTeX."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", letters.lower()))[:120].strip("-") or "x"


def _value(value: Any) -> str:
    """As it would be typed in a setting."""
    if isinstance(value, list):
        return f"[{','.join(map(_value, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower().replace("none", "null")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
