"""Extrapolates from the tenfold corpora to the paper's 2.5 billion words."""

from collections.abc import Callable

from common import MarkdownTable

from timing.measure import Measurement, estimate_serial_seconds
from timing.report import format_duration

PAPER_TOKEN_COUNT = 2.5e9
CORE_COUNTS = (2, 16, 64)
MEASURED_WORKERS = 2


def print_extrapolation(
    model_name: str, base_run: Measurement, tenfold_run: Measurement, large_vocabulary_run: Measurement
) -> None:
    """Apply Amdahl's law to `large_vocabulary_run`.

    Serial time and memory grow linearly, at the rate between `base_run` and `tenfold_run`. Every core is assumed to be
    as fast as the measured two, so the result omits what `estimate_serial_seconds` omits, and the memory of more
    workers.
    """

    def extrapolate(get_value: Callable[[Measurement], float]) -> float:
        growth = max(get_value(tenfold_run) - get_value(base_run), 0)
        growth_per_token = growth / (tenfold_run["token_count"] - base_run["token_count"])
        extra_token_count = PAPER_TOKEN_COUNT - large_vocabulary_run["token_count"]
        return get_value(large_vocabulary_run) + growth_per_token * extra_token_count

    scale = PAPER_TOKEN_COUNT / large_vocabulary_run["token_count"]
    serial_seconds = extrapolate(estimate_serial_seconds)
    parallel_seconds = scale * (large_vocabulary_run["cpu_seconds"] - estimate_serial_seconds(large_vocabulary_run))
    epoch_cpu_seconds = scale * MEASURED_WORKERS * large_vocabulary_run["training_seconds"]
    peak_bytes = extrapolate(lambda run: run["peak_bytes"])

    vocab_size = large_vocabulary_run["vocab_size"]
    print(f"\n## An ESTIMATE for {model_name} on 2.5 billion words, with a vocabulary of {vocab_size:,}\n")
    print(f"Not measured: it assumes equally fast cores. The serial time is {format_duration(serial_seconds)}.\n")
    table = MarkdownTable("Cores")
    for core_count in CORE_COUNTS:
        one_epoch_seconds = serial_seconds + parallel_seconds / core_count
        cells = {
            "One epoch": format_duration(one_epoch_seconds),
            "Five epochs": format_duration(one_epoch_seconds + 4 * epoch_cpu_seconds / core_count),
            "Peak GB": f"{peak_bytes / 1e9:.1f}",
        }
        table.add_row(str(core_count), cells)
