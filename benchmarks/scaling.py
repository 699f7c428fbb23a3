"""The heads of GPT-2 medium and large against Vig et al.'s published effects.

python benchmarks/scaling.py medium examples    every head, on each published example
python benchmarks/scaling.py large means        the means and the strongest heads, on WinoBias dev
"""

import argparse
import time
from pathlib import Path

import numpy as np

from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompt, read_prompts
from mutatis.effects.intervals import Resamples
from mutatis.effects.simultaneous import simultaneous
from mutatis.mediation.engines import choose_engine
from mutatis.mediation.outcomes.metrics import paper_filter
from mutatis.mediation.sites import grid
from mutatis.mediation.sweeps.heads import head_patches
from mutatis.mediation.sweeps.patches import everything
from mutatis.mediation.sweeps.runner import Runner, saved_results
from mutatis.mediation.tasks.examples import Example
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import VIG
from mutatis.models.loading import ModelSpec

REFERENCE = Path(__file__).parents[2] / "shared/reference/heads"
TOLERANCE = 5e-4


def encoded(runner: Runner, prompt: Prompt) -> Example:
    texts = prompt.prompt, prompt.counterfactual
    return encode(runner.engine.model, *texts, prompt.candidates, VIG)


def compare_examples(runner: Runner, size: str) -> None:
    patches = head_patches(runner.engine.model, "attention")
    prompts = read_prompts(REFERENCE / f"gpt2-{size}-winobias-dev-filtered.jsonl").prompts
    worst = 0.0
    for number, prompt in enumerate(prompts):
        example, published = encoded(runner, prompt), prompt.extra
        before, after = runner.totals([example])[0]
        errors = {"te": abs(np.expm1(after - before) - published["te"])}
        for key, run, start in (("nie", example, 0), ("nde", example.reversed(), after - before)):
            found = np.expm1(start + runner.sweep([run], patches, key)[0])
            parts = np.ravel(published[key]), published[f"{key}_layer"], [published[f"{key}_all"]]
            errors[key] = np.abs(found - np.concatenate(parts)).max()
        print(number, *(f"{key} {error:.1e}" for key, error in errors.items()), flush=True)
        worst = max(worst, *errors.values())
    print(f"largest difference on {len(prompts)} examples: {worst:.1e}")
    if worst > TOLERANCE:
        raise SystemExit(f"that is over {TOLERANCE}")


def print_means(runner: Runner, size: str) -> None:
    """`analysis=heads` would also sweep the other prompts, and each head's direct effect."""
    model = runner.engine.model
    prompts = PromptSpec("winobias").load(True).prompts
    examples = [encoded(runner, each) for each in prompts]
    totals = runner.totals(examples)
    kept = np.flatnonzero(paper_filter(totals))
    examples, total = [examples[k] for k in kept], totals[kept, 1] - totals[kept, 0]
    turned = [each.reversed() for each in examples]
    direct = np.expm1(total + runner.sweep(turned, everything(model, "attention"), "nde")[:, 0])
    print(
        f"n {len(examples)}, te {np.expm1(total).mean():.4f}, nde {direct.mean():.4f}", flush=True
    )

    indirect = np.expm1(runner.sweep(examples, head_patches(model, "attention"), "nie"))
    layers, width = grid(model, "attention")
    heads = indirect[:, : layers * width]
    print(f"nie {indirect[:, -1].mean():.4f}, sum of single heads {heads.sum(1).mean():.4f}")
    means, lows, highs = simultaneous(Resamples(kept, seed=0), heads)
    for cell in np.argsort(-np.abs(means))[:4]:
        layer, head = divmod(cell, width)
        print(f"head {layer}.{head}: {means[cell]:.4f} [{lows[cell]:.4f}, {highs[cell]:.4f}]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=["medium", "large"])
    parser.add_argument("check", choices=["examples", "means"])
    arguments = parser.parse_args()
    model = ModelSpec(f"openai-community/gpt2-{arguments.size}").load(head=True)
    runner = Runner(choose_engine(model), saved_results(model))
    check = compare_examples if arguments.check == "examples" else print_means
    check(runner, arguments.size)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
