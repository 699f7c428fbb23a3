"""Time mutatis and its peers side by side: python -m benchmarks.speed [WORK ...]"""

import argparse

import torch

from benchmarks.speed import works
from benchmarks.speed.extraction import extraction
from benchmarks.speed.interchange import das
from mutatis.errors import MutatisError

WORKS = {
    work.__name__: work
    for work in (
        works.heads,
        works.smol,
        works.tokens,
        works.paths,
        works.engines,
        works.shortcuts,
        works.masked,
        works.neurons,
        works.screen,
        extraction,
        das,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help=f"any of {', '.join(WORKS)}; by default all")
    parser.add_argument("--threads", type=int, help="with 1, works are timed by processor time")
    parser.add_argument("--size", type=int, help="examples; for neurons, neurons a layer")
    args = parser.parse_args()
    if unknown := set(args.works) - set(WORKS):
        parser.error(f"no such work: {', '.join(unknown)}")
    if args.threads:
        torch.set_num_threads(args.threads)
    print(f"{torch.get_num_threads()} threads. The product is 2048 x 2048, in float32.")
    for name in args.works or WORKS:
        print(f"{name}: {WORKS[name].__doc__}", flush=True)
        try:
            with torch.no_grad():
                WORKS[name](*([args.size] if args.size else []))
        except MutatisError as error:
            raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
