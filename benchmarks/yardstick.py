"""This machine's speed at a 2048 x 2048 float32 product, sampled all through a benchmark."""

import time

import torch

from mutatis.models.products import product

SIZE = 2048


def clock() -> float:
    """One thread's processor time is its own, whatever else the machine is doing."""
    return time.process_time() if torch.get_num_threads() == 1 else time.perf_counter()


class Yardstick:
    """A shared machine's speed drifts by half within a minute, so one reading would mislead."""

    def __init__(self) -> None:
        self.factors = torch.randn(2, SIZE, SIZE)
        product(*self.factors)
        self.seconds: list[float] = []

    @torch.no_grad()
    def sample(self, count: int = 1) -> None:
        for _ in range(count):
            start = clock()
            product(*self.factors)
            self.seconds.append(clock() - start)

    def describe(self, operations: float, seconds: float) -> str:
        """Some work's speed, against the products' mean speed and against the quickest of them."""
        rate = operations / seconds / 1e9
        mean, peak = (
            2 * SIZE**3 / each / 1e9
            for each in (sum(self.seconds) / len(self.seconds), min(self.seconds))
        )
        return (
            f"{rate:.0f} GFLOP/s: {rate / mean:.0%} of the product's {mean:.0f},"
            f" and {rate / peak:.0%} of its peak of {peak:.0f}"
        )
