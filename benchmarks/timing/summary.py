"""Summarizes the stored rows: the targets, the worst ratios, and derived figures."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from common import MarkdownTable

from timing.extrapolation import print_extrapolation
from timing.measure import estimate_serial_seconds
from timing.models import WOREL_MODELS
from timing.report import CACHED_SUFFIX, RowKey, Rows, format_duration, format_ratio
from timing.training import TENFOLD_RUN_NAMES

WORST_ROW_COUNT = 12
MEMORY_TOLERANCE = 1.1  # peak memory varies slightly between runs
TWO_WORKERS = ("scaling", "Two workers")


class Target(NamedTuple):
    name: str
    limit: float
    compute_ratio: Callable[[Rows], float]  # raises a KeyError if a row is missing
    bound: Literal["at least", "at most"] = "at least"


def compute_speedup(key: RowKey, baseline: str, rows: Rows) -> float:
    row = rows[key]
    baseline_seconds = {name.removesuffix(CACHED_SUFFIX): seconds for name, seconds in row["baseline_seconds"].items()}
    return baseline_seconds[baseline] / row["seconds"]


def compute_tenfold_ratio(field: Literal["seconds", "peak_bytes"], rows: Rows) -> float:
    return rows["tenfold", "WoRel.paper, ten times"][field] / rows["tenfold", "WoRel.paper, once"][field]


def _define_speedup_target(name: str, minimum: float, key: RowKey, baseline: str = "gensim") -> Target:
    return Target(f"{name}, against {baseline}", minimum, partial(compute_speedup, key, baseline))


def _define_small_corpus_target(model_name: str, settings: str, baseline: str) -> Target:
    key = ("small", f"{model_name}, {settings}, workers=2")
    return _define_speedup_target(f"20,000 tokens, `{model_name}`, {settings}", 1, key, baseline)


TARGETS = (
    _define_speedup_target("`WoRel.paper`, two workers", 20, ("paper", "WoRel.paper")),
    _define_speedup_target("`WoRel.paper`, two workers", 5, ("paper", "WoRel.paper"), "pSGNScc"),
    _define_speedup_target("`WoRel.paper` at gensim's default sizes", 10, ("sizes", "WoRel.paper")),
    _define_speedup_target("`WoRel` at gensim's default sizes", 10, ("sizes", "WoRel")),
    _define_speedup_target("`DependencySkipGram`", 10, ("dependency", "DependencySkipGram"), "word2vecf"),
    _define_speedup_target("`WoRel.paper`, two workers", 1.85, TWO_WORKERS, "one worker"),
    _define_speedup_target("Reading and counting on one core", 75, ("reading", "Full corpus, workers=1"), "conllu"),
    _define_speedup_target("Analogies", 10, ("evaluation", "analogies")),
    _define_small_corpus_target("WoRel.paper", "equal settings", "gensim, sg=1"),
    _define_small_corpus_target("WoRel", "equal settings", "gensim, sg=1"),
    _define_small_corpus_target("WoRel", "default settings", "gensim, sg=1"),
    _define_small_corpus_target("WoRel", "default settings", "gensim's defaults"),
    Target("Ten times the corpus, time", 11, partial(compute_tenfold_ratio, "seconds"), "at most"),
    Target(
        "Ten times the corpus, peak memory", MEMORY_TOLERANCE, partial(compute_tenfold_ratio, "peak_bytes"), "at most"
    ),
)


def print_summary(rows: Rows) -> None:
    _print_targets(rows)
    _print_worst_ratios(rows)
    _print_efficiency(rows)
    for model_name in WOREL_MODELS:
        keys = [("tenfold", f"{model_name}, {run_name}") for run_name in TENFOLD_RUN_NAMES]
        if all(key in rows for key in keys):
            print_extrapolation(model_name, *(rows[key] for key in keys))


def _print_targets(rows: Rows) -> None:
    print("\n## Targets\n")
    table = MarkdownTable("Operation")
    for target in TARGETS:
        cells = {"Target": f"{target.bound} {target.limit}x"}
        try:
            ratio = target.compute_ratio(rows)
        except KeyError:
            cells |= {"Measured": "not run", "Met": ""}
        else:
            is_met = ratio >= target.limit if target.bound == "at least" else ratio <= target.limit
            cells |= {"Measured": format_ratio(ratio), "Met": "yes" if is_met else "no"}
        table.add_row(target.name, cells)


def _print_worst_ratios(rows: Rows) -> None:
    print("\n## Worst ratios\n")
    comparisons = []
    for key, row in rows.items():
        if baseline_seconds := row["baseline_seconds"]:
            fastest_baseline = min(baseline_seconds, key=baseline_seconds.__getitem__)
            comparisons.append((baseline_seconds[fastest_baseline] / row["seconds"], key, fastest_baseline))
    table = MarkdownTable("Operation")
    for speedup, (section, name), baseline in sorted(comparisons)[:WORST_ROW_COUNT]:
        duration = format_duration(rows[section, name]["seconds"])
        cells = {"Time": duration, "Baseline": baseline, "Speed-up": format_ratio(speedup)}
        table.add_row(f"{section.capitalize()}: {name}", cells)


def _print_efficiency(rows: Rows) -> None:
    if row := rows.get(TWO_WORKERS):
        serial_fraction = estimate_serial_seconds(row) / row["cpu_seconds"]
        print(f"\nThe serial fraction of one epoch of `WoRel.paper`, estimated from idle time: {serial_fraction:.1%}.")
    if row := rows.get(("kernel", "Full corpus, 300 dimensions")):
        utilizations = ", and ".join(
            f"{row['gflops'] / peak:.0%} of the {name} peak of {peak:.1f}" for name, peak in row["peak_gflops"].items()
        )
        print(f"\nOn one core the kernel reaches {row['gflops']:.1f} useful GFLOP/s: {utilizations}.")
