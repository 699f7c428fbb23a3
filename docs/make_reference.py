"""Write docs/reference.md from configs/ and the settings' types: python docs/make_reference.py"""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin, get_type_hints

from mutatis.composition import choices_of, compose
from mutatis.corpus.prompts import PromptSpec
from mutatis.files import write_text
from mutatis.jobs.settings import Section, Settings
from mutatis.locations import CONFIGS

PAGE = Path(__file__).with_name("reference.md")
_OPENING = """\
# Settings reference

Give a setting as `name=value`, or as a keyword of [`mutatis.run`](python.md#run-a-job):

```bash
mutatis evaluate analysis=heads model=distilgpt2 analysis.site=output max_examples=16
```

`python docs/make_reference.py` makes this page from `configs/` and the code's types.
"""
# A setting is explained by its comment in configs/, unless it is here.
_MEANINGS = {
    "corpus.skip_malformed": "count a treebank's faulty sentences, instead of stopping",
    "corpus.scope": "flip one noun, or the gender of every person at once",
    "corpus.holdout": "with lemma, test only on words that training never saw",
    "model.name": "a hub id or a folder with a fast tokenizer, in place of `model=`",
    "model.revision": "a hub revision",
    "model.random": "untrained weights, drawn from `seed`, as a control",
    "feature": "gender or number; with [your own pairs](data.md#minimal-pairs), any name",
    "position": "the word that is read. `focus` is the noun or the changed word, and `cls` the"
    " first token, or a decoder's last",
    "layer": "or an index, where 0 is the embedding",
    "max_pairs": "a seeded cap on each split; null for everything",
    "max_examples": "the same for prompts and tests of agreement",
    "val_fraction": "the share of training sentences held out for tuning. Analyses default to 0",
    "seed": "of every random draw",
    "output_dir": "a grid's jobs get numbered folders under it",
    "trainer.accelerator": "as in Lightning, like the next three. Add its other arguments with"
    " `+trainer.NAME=`, except those that drop batches",
    "trainer.precision": "or 16, bf16, 64: the frozen weights' dtype. Statistics are in float32 or"
    " better. Apple's MPS has no 64",
    "wandb.mode": "auto is online with credentials, else offline."
    " See [W&B](running.md#weights--biases)",
    "probe.C": "inverse regularisation strength. Tune it on the `val/` metrics",
    "probe.exact": "keep `probe=svm` exact in a [large run](probing.md#a-whole-treebank),"
    " however long it takes",
    "analysis.receiver": "or a list, such as `[query:9.9,key:9.6,value:10.0,mlp:11]`",
    "analysis.mlps": "`recomputed` lets a path pass through MLPs",
    "prompts.edit": "what replaces a profession",
    "prompts.split": "of WinoBias",
    "prompts.statistics": "what makes a Winogender occupation female",
    "analysis.metric": "[the scale of the effects](mediation.md#effects)",
    "analysis.scheme": "[how a continuation is scored](prompts.md#scoring)",
    "analysis.tokens": "where a head is patched",
    "analysis.baseline": "the value that is patched in",
    "analysis.relation": "keep only this kind of target, or a list of them",
    "analysis.site": "[what is patched](mediation.md#mediators)",
    "analysis.C": "both logistic probes' inverse penalty",
    "analysis.components": "principal components to keep and draw",
    "analysis.shown_pairs": "pairs to draw",
    "analysis.selectivity": "also steer tests of the other feature",
    "analysis.memory_mb": "for one batch; `null` is 256 on a CPU, and half of a GPU's free memory",
    "analysis.resume": "save finished examples in the cache, and reuse them",
    "analysis.engine": "auto is the fast engine where it is exact",
}


def page() -> str:
    groups = ("corpus", "model", "prompts", "probe", "data", "analysis", "experiment")
    rows = [f"| `{name}=` | {_listed(choices_of(name))} |" for name in groups]
    parts = [_OPENING, "## Choices\n", "| Group | One of |\n|---|---|", *rows, ""]

    types = _annotations(Settings)
    train, evaluate = (_flat(compose(root, {})) for root in ("train", "evaluate"))
    train |= {"model.name": None, "output_dir": "outputs/DATE/TIME"}
    shared = {key: value for key, value in train.items() if key in evaluate}
    parts += ["## Every job\n", _table(shared, types, "common")]
    own = {key: value for key, value in train.items() if key not in shared}
    parts += ["## `train`\n", _table(own, types, "train", "data/augmented")]

    types = {f"prompts.{key}": hint for key, hint in get_type_hints(PromptSpec).items()}
    parts += ["## Prompts\n", "[Prompts](prompts.md) says what each choice means.\n"]
    own, files = {}, [f"prompts/{name}" for name in choices_of("prompts")]
    for name in choices_of("prompts"):
        own |= _flat({"prompts": compose("evaluate", {"prompts": name})["prompts"]})
    parts.append(_table(own, types, *files))

    for name in choices_of("analysis"):
        parts += _analysis(name, evaluate)
    return "\n".join(parts)


def _analysis(name: str, usual: dict[str, Any]) -> list[str]:
    settings = _flat(compose("evaluate", {"analysis": name}))
    target = resolve_name(settings.pop("analysis._target_"))
    types = {f"analysis.{k}": p.annotation for k, p in inspect.signature(target).parameters.items()}
    own = {k: v for k, v in settings.items() if k in types and "${" not in str(v)}
    changed = [
        f"{key.replace('prompts.name', 'prompts')}={_typed(value)}"
        for key, value in settings.items()
        if key == "prompts.name" or value != usual.get(key, value)
    ]
    notes = [f"Defaults: {_listed(changed)}."] * bool(changed)
    notes += [f"It does not use {_listed(target.ignored)}."] * bool(target.ignored)
    table = [_table(own, types, f"analysis/{name}")] * bool(own)
    return [f"## `analysis={name}`\n", " ".join(notes) + "\n", *table]


def _table(defaults: dict[str, Any], types: dict[str, Any], *files: str) -> str:
    comments = {key: text for file in files for key, text in _comments(file).items()}
    lines = ["| Setting | Default | Other choices | Meaning |", "|---|---|---|---|"]
    for key, default in defaults.items():
        if key.endswith(".name") and not key.startswith(("model", "wandb")):
            continue  # it is the group's choice
        others = [each for each in _choices(types.get(key)) if each != default]
        meaning = _MEANINGS.get(key) or comments.get(key, "").rstrip(",")
        if meaning.startswith("or ") and set(re.split(r",? ", meaning)[1:]) <= set(others):
            meaning = ""  # the comment only lists the choices
        lines.append(f"| `{key}` | `{_typed(default)}` | {_listed(others)} | {meaning} |")
    return "\n".join(lines) + "\n"


def _comments(file: str) -> dict[str, str]:
    text = (CONFIGS / f"{file}.yaml").read_text(encoding="utf-8")
    group = "" if "@package _global_" in text else file[: file.find("/") + 1].replace("/", ".")
    found, section = {}, ""
    for indent, key, comment in re.findall(r"^(  )?(\w+):[^#\n]*(?:# (.*))?", text, re.MULTILINE):
        section = section if indent else f"{key}."
        if comment:
            found[group + section * bool(indent) + key] = comment
    return found


def _annotations(section: type[Section], prefix: str = "") -> dict[str, Any]:
    found = {}
    for name, field in section.model_fields.items():
        found[prefix + name] = field.annotation
        for each in (field.annotation, *get_args(field.annotation)):
            if inspect.isclass(each) and issubclass(each, Section):
                found |= _annotations(each, f"{name}.")
    return found


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return list(dict.fromkeys(each for part in get_args(annotation) for each in _choices(part)))


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for key, value in config.items():
        is_section = isinstance(value, dict)
        found |= {f"{key}.{k}": v for k, v in value.items()} if is_section else {key: value}
    return found


def _typed(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower().replace("none", "null")
    return str(value)


def _listed(values: Any) -> str:
    return ", ".join(f"`{_typed(each)}`" for each in values)


if __name__ == "__main__":
    write_text(PAGE, page())
