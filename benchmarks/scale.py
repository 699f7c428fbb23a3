"""Whole commands at size, as ratios from one run: python -m benchmarks.scale [WORK ...]"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.yardstick import clock
from mutatis.probes import large

ROOT = Path(__file__).parents[1]
ENGLISH = ["corpus=english_ewt", "feature=number"]
PYTHIA = "model.name=EleutherAI/pythia-70m"
PLAIN_LOOP = """
import json, sys, time, torch, transformers
pairs = map(json.loads, open(sys.argv[1], encoding="utf-8"))
texts = list({pair[side] for pair in pairs for side in ("text", "counterfactual")})
name = "openai-community/gpt2"
tokenizer = transformers.AutoTokenizer.from_pretrained(name, pad_token="<|endoftext|>")
network = transformers.AutoModel.from_pretrained(name)
start = time.perf_counter()
rows = sorted(tokenizer(texts)["input_ids"], key=len)
with torch.inference_mode():
    for k in range(0, len(rows), 32):
        batch = tokenizer.pad({"input_ids": rows[k : k + 32]}, return_tensors="pt")
        network(**batch, output_hidden_states=True, use_cache=False)
print(f"  the loop alone: {time.perf_counter() - start:.0f} s for {len(texts):,} texts")
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    folder: Path | None = None

    def metrics(self) -> dict:
        return json.loads((self.folder / "metrics.json").read_text())


def timed(*arguments, **environment) -> Cost:
    """On one thread the time is the processor's, so that other work does not count."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    seconds = time.perf_counter() - start
    if os.environ.get("OMP_NUM_THREADS") == "1":
        seconds = usage.ru_utime + usage.ru_stime
    return Cost(seconds, usage.ru_maxrss / 1e6)


def job(scratch: Path, script: str, *settings, checkout: Path = ROOT, **environment) -> Cost:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    settings = (*settings, f"output_dir={folder}", "wandb.mode=disabled")
    cost = timed(checkout / script, *settings, PYTHONPATH=str(checkout / "src"), **environment)
    return cost._replace(folder=folder)


def say(what: str, ours: float, other: float, unit: str = "s") -> None:
    print(f"  {what}: {ours:.2f} {unit} and {other:.2f} {unit}, a ratio of {other / ours:.2f}")


def cold(scratch: Path, _: Path) -> None:
    """`train` on GPT-2 and 2,500 pairs with an empty cache, against a plain loop's whole script"""
    settings = "corpus=ancora", "feature=number", "model=gpt2", "max_pairs=1250", "val_fraction=0"
    ours = job(scratch, "train.py", *settings, MUTATIS_CACHE=str(scratch / "cache"))
    say("ours and the loop", ours.seconds, timed("-c", PLAIN_LOOP, ours.folder / "pairs.jsonl")[0])


def _tenfold(scratch: Path, *settings) -> list[Cost]:
    """Each runs twice, and the second, with warm features, counts."""
    sizes, settings = ("max_pairs=1500", "max_pairs=15000"), (*settings, "val_fraction=0")
    runs = [job(scratch, "train.py", *ENGLISH, PYTHIA, *settings, n) for n in sizes for _ in "ab"]
    print("  training pairs:", *(each.metrics()["pairs/train"] for each in runs[1::2]))
    return runs[1::2]


def svm(scratch: Path, _: Path) -> None:
    """`probe=svm` on pythia-70m, from 1,500 training pairs to all of English EWT"""
    say("time", *(each.seconds for each in _tenfold(scratch, "probe=svm")))


def memory(scratch: Path, _: Path) -> None:
    """`layer=all` on pythia-70m, from 1,500 training pairs to all of English EWT"""
    say("peak memory", *(each.gigabytes for each in _tenfold(scratch, "layer=all")), "GB")


def linear(*_: Path) -> None:
    """The large solvers alone, on random vectors of width 768, from 10,000 pairs to 100,000"""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((200_000, 768), dtype=np.float32)
    labels = np.arange(len(vectors)) % 2
    vectors[:, 0] += 4 * labels
    solvers = {"logreg": large.logistic, "svm": partial(large.nystroem_svm, seed=0)}
    for name, solve in solvers.items():
        seconds = []
        for rows in (20_000, 200_000):
            start = clock()
            solve(vectors[:rows], labels[:rows], 1.0)
            seconds.append(clock() - start)
        say(name, *seconds)


def _accuracies(what: str, *runs: Cost) -> None:
    found = (f"{each.metrics()['test/augmented/accuracy']:.4f}" for each in runs)
    print(f"  {what}: accuracy {' and '.join(found)}")


def kernel(scratch: Path, _: Path) -> None:
    """The approximate SVM and the exact one, on pythia-70m and 4,400 training pairs"""
    for position in ("focus", "cls"):
        both = (*ENGLISH, PYTHIA, "probe=svm", "max_pairs=4400", "val_fraction=0")
        ways = ((f"position={position}", f"probe.exact={x}") for x in ("false", "true"))
        _accuracies(position, *(job(scratch, "train.py", *both, *way) for way in ways))


def bfloat16(scratch: Path, _: Path) -> None:
    """`train` in float32 and in bfloat16, on 400 pairs a split and an empty cache"""
    for model in ("model=gpt2", PYTHIA):
        both = *ENGLISH, model, "max_pairs=400", "val_fraction=0"
        runs = [
            job(scratch, "train.py", *both, f"trainer.precision={x}", MUTATIS_CACHE=str(scratch))
            for x in ("32", "bf16")
        ]
        _accuracies(model, *runs)
        say("time", *(each.seconds for each in runs))


def warm(scratch: Path, before: Path) -> None:
    """`train` with its features cached: the best of five"""
    runs = [
        [job(scratch, "train.py", checkout=each)[0] for each in (ROOT, before)] for _ in range(5)
    ]
    ours, theirs = map(min, zip(*runs, strict=True))
    bare = timed("-c", "import torch, lightning, sklearn.linear_model").seconds
    say("now and before", ours, theirs)
    say("the bare imports and now", bare, ours)


def steering(scratch: Path, before: Path) -> None:
    """`steering` on mBERT, with warm features and no saved results"""
    job(scratch, "train.py")
    ours = job(scratch, "evaluate.py", "analysis=steering", "analysis.resume=false")
    theirs = job(scratch, "evaluate.py", "analysis=steering", checkout=before)
    say("now and before", ours.seconds, theirs.seconds)
    shifts = (key for key in ours.metrics() if key.endswith("/shift"))
    gap = max(abs(ours.metrics()[key] - theirs.metrics()[key]) for key in shifts)
    print(f"  their mean shifts differ by at most {gap:.1e}")


WORKS = {
    work.__name__: work for work in (cold, svm, linear, kernel, memory, bfloat16, warm, steering)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="+", choices=WORKS)
    parser.add_argument("--before", type=Path, default=ROOT, help="a checkout to compare with")
    args = parser.parse_args()
    for name in args.works:
        print(f"{name}: {WORKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            WORKS[name](Path(scratch), args.before.absolute())


if __name__ == "__main__":
    main()
