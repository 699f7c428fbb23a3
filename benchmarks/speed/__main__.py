"""Time mutatis and its peers side by side: python -m benchmarks.speed [WORK ...]"""

import argparse

import torch

from benchmarks import extraction as extraction_benchmark
from benchmarks.speed import works
from mutatis.errors import MutatisError


def extraction(count=250):
    """Features of AnCora pairs, from text to an empty cache"""
    for name in (extraction_benchmark.MBERT, works.GPT2):
        found = extraction_benchmark.measure(name, max_pairs=count)
        print(
            f"  {name}: {found['tokens_per_second']:.0f} tokens a second,"
            f" {found['gflops']:.0f} GFLOP/s, {found['share_of_peak']:.0%} of peak"
        )


WORKS = {
    work.__name__: work
    for work in (works.heads, works.masked, works.neurons, works.screen, extraction)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help=f"any of {', '.join(WORKS)}; by default all")
    parser.add_argument("--threads", type=int, help="with 1, sweeps are timed by processor time")
    parser.add_argument("--size", type=int, help="examples; for neurons, neurons a layer")
    args = parser.parse_args()
    if unknown := set(args.works) - set(WORKS):
        parser.error(f"no such work: {', '.join(unknown)}")
    if args.threads:
        torch.set_num_threads(args.threads)
    peak = extraction_benchmark.matmul_gflops()
    print(f"{torch.get_num_threads()} threads; a 2048 x 2048 product peaks at {peak:.0f} GFLOP/s")
    for name in args.works or WORKS:
        print(f"{name}: {WORKS[name].__doc__}", flush=True)
        try:
            with torch.no_grad():
                WORKS[name](*([args.size] if args.size else []))
        except MutatisError as error:
            raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
