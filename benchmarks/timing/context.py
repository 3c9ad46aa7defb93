"""The state that the sections share: options, corpora, the report, and cached training runs."""

import argparse
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from common import Settings

from timing import models
from timing.inputs import CorpusCache, CorpusFiles
from timing.measure import Call, Measurement, measure_call
from timing.report import Report


class BenchmarkContext:
    def __init__(self, options: argparse.Namespace, scratch_directory: Path) -> None:
        scratch_directory.mkdir(parents=True, exist_ok=True)
        self.options = options
        self.scratch_directory = scratch_directory
        self.dataset_directory: Path = options.dataset_directory.resolve()
        self.repeats: int = options.repeats
        self.corpora = CorpusCache(options.corpus, options.treebank, scratch_directory)
        self.report = Report(scratch_directory / "results.jsonl")
        self._runs: dict[str, Measurement] = {}
        self._baselines_path = self.corpora.get_or_create("baselines.json", lambda path: path.write_text("{}"))

    def compare_calls(self, name: str, call: Call, baselines: Mapping[str, Call] | None = None) -> None:
        """Time a call and its baselines in this process, and add a row to the report."""
        run = measure_call(call, self.repeats)
        baseline_runs = {label: measure_call(baseline, self.repeats) for label, baseline in (baselines or {}).items()}
        self.report.add_row(name, run, baseline_runs)

    def train_worel(self, model_name: str, source: CorpusFiles, workers: int = 2, **settings: float) -> Measurement:
        """Measure a constructor call that trains a model. A default model of the full corpus is saved."""
        is_default_model = source == self.corpora.full and not settings
        settings |= {"workers": workers, "min_count": source.min_count}
        train = partial(
            models.measure_worel_training,
            model_name,
            source,
            settings,
            dataset_directory=self._get_dataset_directory(source),
            output_path=self._get_model_path(model_name) if is_default_model else None,
            repeats=self._get_repeats(source),
        )
        return self._run_once(_format_run_key(model_name, source, settings), train)

    def train_gensim(
        self, source: CorpusFiles, workers: int = 2, output_path: Path | None = None, **settings: float
    ) -> Measurement:
        """Measure the training of gensim's `Word2Vec`, and save its vectors to `output_path`."""
        settings |= {"workers": workers}
        train = partial(
            models.measure_gensim_training,
            self.corpora.get_text_path(source),
            settings,
            dataset_directory=self._get_dataset_directory(source),
            output_path=output_path,
            repeats=self._get_repeats(source),
        )
        return self.train_baseline("gensim", source, settings, train)

    def train_baseline(
        self, name: str, source: CorpusFiles, settings: Settings, train: Callable[[], Measurement]
    ) -> Measurement:
        """Call `train`, unless --reuse-baselines is set and the scratch directory has its result."""
        key = _format_run_key(name, source, settings)
        cached_runs = json.loads(self._baselines_path.read_text())
        if self.options.reuse_baselines and key in cached_runs and key not in self._runs:
            return cached_runs[key] | {"is_cached": True}
        run = self._run_once(key, train)
        self._baselines_path.write_text(json.dumps(cached_runs | {key: run}))
        return run

    def get_or_train_model(self, model_name: str) -> Path:
        """Return the path of the default model of the full corpus, training it if it has not been saved."""
        path = self._get_model_path(model_name)
        if not path.exists():
            self.train_worel(model_name, self.corpora.full)
        return path

    def _run_once(self, key: str, train: Callable[[], Measurement]) -> Measurement:
        if key not in self._runs:
            self._runs[key] = train()
        return self._runs[key]

    def _get_model_path(self, model_name: str) -> Path:
        return self.scratch_directory / f"{model_name}.worel"

    def _get_repeats(self, source: CorpusFiles) -> int:
        return self.repeats if source.name == "small" else 1

    def _get_dataset_directory(self, source: CorpusFiles) -> Path | None:
        """Return None for the corpora that are too small to be worth evaluating."""
        return None if source.name in ("small", "medium") else self.dataset_directory


def _format_run_key(model_name: str, source: CorpusFiles, settings: Settings) -> str:
    return f"{model_name} {source.name} {sorted(settings.items())}"
