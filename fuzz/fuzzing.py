"""Shared fuzzing code: byte mutation, and a loop in which the seed alone determines each case."""

import argparse
import faulthandler
import logging
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

TIMEOUT_SECONDS = 120


def mutate_bytes(data: bytes, rng: random.Random, fragments: Sequence[bytes]) -> bytes:
    """Return `data` with a few ranges deleted, repeated, copied or overwritten, often with one of `fragments`."""
    edited = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 3, 10])):
        offset, source_offset = rng.randint(0, len(edited)), rng.randint(0, len(edited))
        length = rng.choice([0, 1, 1, 2, 8, 70, 500])
        edited[offset : offset + rng.choice([0, 1, length])] = rng.choice(
            [
                b"",
                rng.randbytes(length),
                rng.choice(fragments),
                rng.choice(fragments) * rng.choice([1, 2, 63, 64, 254, 255, 256, 3000]),
                edited[source_offset : source_offset + length],
            ]
        )
    return bytes(edited[: rng.randint(0, len(edited))] if rng.random() < 0.05 else edited)


def main(run_case: Callable[[random.Random, Path], str]) -> None:
    """Run the fuzzer. `run_case` generates and checks one input in a directory, and returns the outcome's name."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first case; it increments for each case")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    outcomes: Counter[str] = Counter()

    def record_unraisable(error: "sys.UnraisableHookArgs") -> None:  # a bounds check in a kernel cannot raise
        outcomes["FAILED"] += 1
        sys.__unraisablehook__(error)

    sys.unraisablehook = record_unraisable
    directory = Path(tempfile.mkdtemp(prefix="worel-fuzz-"))
    print(f"the current input and its seed are in {directory}", flush=True)
    seed, deadline = options.seed, time.monotonic() + options.seconds
    while time.monotonic() < deadline or seed == options.seed:
        (directory / "seed").write_text(str(seed))
        faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
        try:
            outcomes[run_case(random.Random(seed), directory)] += 1
        except Exception:
            outcomes["FAILED"] += 1
            logging.exception("seed %d failed", seed)
        seed += 1
    print(f"{seed - options.seed:,} cases: {dict(outcomes)}")
    sys.exit(bool(outcomes["FAILED"]))
