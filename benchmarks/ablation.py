"""Ablation study: scores the default model, and the same model without each part of its objective.

    python benchmarks/ablation.py CORPUS SETS [--seeds 1 2 3] [--only phrases whitening]

To run an experiment, add an entry to TRAINING_ABLATIONS or POSTPROCESSING_ABLATIONS, and select it with --only.
"""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import (
    MarkdownTable,
    Scores,
    StopBeforeLastEpoch,
    StopTrainingError,
    add_dataset_argument,
    compute_phrase_scores,
    compute_word_scores,
    create_parser,
)

from worel import ConllCorpus, Objective, WoRel, evaluation

DEFAULT, GATES, PARSE = "default", "gates", "parse"
ROLE_TASKS = {
    "Paraphrases": (evaluation.paraphrases, "paraphrases-dev.tsv"),
    "Preferences": (evaluation.selectional_preferences, "sp10k-dev.tsv"),
    "GS2011": (evaluation.phrase_similarity, "gs2011.txt"),
    "STS dev": (evaluation.sentence_similarity, "sts-dev.conllu"),
}
TRAINING_ABLATIONS = {
    "dependency contexts": Objective(arc_weight=0),
    "phrases": Objective(phrase_share=0),
    "words alone": Objective(words_alone=False, phrase_share=1),
    "rare boost": Objective(rare_boost=0),
}
# These take effect after the last epoch, so all the earlier epochs are trained only once.
POSTPROCESSING_ABLATIONS = {
    DEFAULT: Objective(),
    GATES: Objective(),
    "lemmas": Objective(lemma_share=0),
    "subwords": Objective(subword_share=0),
    "whitening": Objective(whitening=0),
    "usage": Objective(usage=False),
}


def train_models(corpus: ConllCorpus, names: set[str], seed: int, workers: int) -> Iterator[tuple[str, WoRel]]:
    """Yield the name and trained model of each ablation in `names`."""
    if names & POSTPROCESSING_ABLATIONS.keys():
        checkpoint = WoRel(seed=seed, workers=workers)
        checkpoint.build_vocab(corpus)
        with contextlib.suppress(StopTrainingError):
            checkpoint.train(corpus, callbacks=[StopBeforeLastEpoch()])
        for name, objective in POSTPROCESSING_ABLATIONS.items():
            if name in names:
                model = copy.deepcopy(checkpoint)
                model.objective = objective
                model.train(corpus, resume=True)
                if name == GATES:
                    model.roles = model.roles.with_weights(model.roles.create_initial_weights(len(model.roles)))
                yield name, model
        del checkpoint
    for name, objective in TRAINING_ABLATIONS.items():
        if name in names:
            yield name, WoRel(corpus, objective=objective, seed=seed, workers=workers)
    if PARSE in names:
        yield PARSE, WoRel((list(sentence) for sentence in corpus), seed=seed, workers=workers)


def compute_scores(model: WoRel, directory: Path) -> Scores:
    """Return the scores of the tasks that `model` supports."""
    scores = {"Word score": compute_word_scores(model, directory)["Word score"]}
    scores["Phrases, added"] = compute_phrase_scores(model, directory, added=True)["Phrase score"]
    if model.roles:
        scores["Phrase score"] = compute_phrase_scores(model, directory)["Phrase score"]
        for heading, (task, file_name) in ROLE_TASKS.items():
            with contextlib.suppress(ValueError):  # the ablation has removed what the task needs
                scores[heading] = task(model, directory / file_name)[-1].value
    return scores


def main() -> None:
    names = [*POSTPROCESSING_ABLATIONS, *TRAINING_ABLATIONS, PARSE]
    parser = create_parser(__doc__)
    parser.add_argument("corpus")
    add_dataset_argument(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    corpus = ConllCorpus(options.corpus, lowercase=True)
    table = MarkdownTable("Model")
    runs_by_label = defaultdict(list)
    for seed in options.seeds:
        for name, model in train_models(corpus, set(options.only), seed, options.workers):
            label = name if name == DEFAULT else f"without {name}"
            scores = compute_scores(model, options.dataset_directory)
            runs_by_label[label].append(scores)
            table.add_row(f"{label}, seed {seed}", scores)
    if len(options.seeds) > 1:
        for label, runs in runs_by_label.items():
            mean_scores = {metric: float(np.mean([run[metric] for run in runs])) for metric in runs[0]}
            table.add_row(f"{label}, mean", mean_scores)


if __name__ == "__main__":
    main()
