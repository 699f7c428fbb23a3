"""Peak memory and start-up of a `tokens` sweep, on a bfloat16 checkpoint of 2 GB.

    python benchmarks/real_size.py FOLDER

It saves a Llama with random weights there, unless one is there. Times are CPU seconds, on Linux:
the least of three runs, to a plain script's end or to the sweep's first patch.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3
PROMPT = {"prompt": "The nurse said that", "counterfactual": "The man said that"}


def save_checkpoint(folder: str) -> None:
    import torch
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=50257,
        hidden_size=2048,
        intermediate_size=6144,
        num_hidden_layers=17,
        num_attention_heads=32,
        num_key_value_heads=8,
    )
    network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder)


def plain(folder: str) -> None:
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    with torch.no_grad():
        network(**tokenizer(PROMPT["prompt"], return_tensors="pt"))
    report(time.process_time())


def sweep(folder: str) -> None:
    """The command itself, with the time noted when its first batch of patches starts."""
    from mutatis.cli.main import main

    starts = []

    def on_event(name: str, arguments: tuple) -> None:
        """A batch starts by looking for its saved effects."""
        if name == "open" and "mediation" in str(arguments[0]) and "-fast-" in str(arguments[0]):
            starts.append(time.process_time())

    sys.addaudithook(on_event)
    with tempfile.TemporaryDirectory() as scratch:
        prompts = Path(scratch, "prompts.jsonl")
        prompts.write_text(json.dumps(PROMPT | {"candidates": ["she", "he"]}))
        settings = [f"model.name={folder}", f"prompts.path={prompts}", f"output_dir={scratch}/run"]
        main(["evaluate", "analysis=tokens", "wandb.mode=disabled", *settings])
    report(starts[0])


def report(seconds: float) -> None:
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9]))


def in_a_process(step: str, folder: str) -> str:
    command = [sys.executable, __file__, folder, step]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(folder: str) -> None:
    if not Path(folder, "config.json").exists():
        in_a_process("save_checkpoint", folder)
    weights = sum(file.stat().st_size for file in Path(folder).glob("*.safetensors")) / 1e9
    print(f"weights {weights:.2f} GB; 1.25 times that plus 1.5 is {1.25 * weights + 1.5:.2f} GB")
    found: dict[str, list] = {"plain script": [], "first run": [], "later run": []}
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as os.environ["MUTATIS_CACHE"]:
            for name, runs in found.items():
                step = "plain" if name == "plain script" else "sweep"
                runs.append(json.loads(in_a_process(step, folder).splitlines()[-1]))
                shutil.rmtree(Path(os.environ["MUTATIS_CACHE"], "mediation"), ignore_errors=True)
    baseline = min(found["plain script"])[0]
    for name, runs in found.items():
        seconds, peak = min(runs)[0], max(peak for _, peak in runs)
        print(f"{name}: {seconds:.1f} s ({seconds / baseline:.2f}×), peak {peak:.2f} GB")


if __name__ == "__main__":
    step = sys.argv[2] if len(sys.argv) > 2 else "compare"
    globals()[step](sys.argv[1])
