"""Short names for people, made just long enough that different things never share one."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

_MODELS = {
    "bert-base-multilingual-cased": "mBERT",
    "xlm-roberta-base": "XLM-R",
    "gpt2-small-spanish": "GPT-2-es",
    "gpt2": "GPT-2",
    "bert-base-uncased": "BERT",
    "distilbert-base-uncased": "DistilBERT",
    "roberta-base": "RoBERTa",
    "xlnet-base-cased": "XLNet",
}
PROBES = {"logreg": "logistic", "svm": "SVM", "linear_svm": "linear SVM"}
POSITIONS = {
    "focus": "focus noun",
    "det": "determiner",
    "adj": "adjective",
    "cls": "sentence vector",
}


def model_name(label: Any) -> str:
    base = str(label).removesuffix("-untrained")
    return _MODELS.get(base, base) + str(label).removeprefix(base)


def qualifiers(groups: Sequence[Hashable], facts: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each item, the facts that tell it from the others in its group, earlier ones first.

    >>> qualifiers("aab", [{"C": 1, "id": 1}, {"C": 2, "id": 2}, {"C": 3, "id": 3}])
    ['C=1', 'C=2', '']
    """
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    result = [""] * len(groups)
    for indices in members.values():
        told: list[tuple[str, ...]] = [()] * len(indices)
        for key in dict.fromkeys(key for index in indices for key in facts[index]):
            longer = [
                (*known, f"{key}={_value(facts[index].get(key))}")
                for known, index in zip(told, indices, strict=True)
            ]
            if len(set(longer)) > len(set(told)):
                told = longer
        for index, known in zip(indices, told, strict=True):
            result[index] = ", ".join(known)
    return result


def joined(*parts: Any) -> str:
    return " · ".join(str(part) for part in parts if part not in (None, ""))


def _value(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower().replace("none", "null")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
