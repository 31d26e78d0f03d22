"""Prints the best FLOP/s that torch.mm reaches on large square single-precision matrices."""

import argparse
import timeit

import torch

SIZE = 2048
TRIES = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, required=True)
    torch.set_num_threads(parser.parse_args().threads)
    left, right, product = torch.randn(3, SIZE, SIZE)
    times = timeit.repeat(lambda: torch.mm(left, right, out=product), number=1, repeat=TRIES)
    print(2 * SIZE**3 / min(times))


if __name__ == "__main__":
    main()
