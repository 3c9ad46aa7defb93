# The interface of every `_kernel_*` module in this package.

from collections.abc import Sequence

import numpy as np

from worel.counting._alias_sampler import AliasSampler
from worel.pas.kernel._batch_builder import PasBatchBuilder

def get_padded_size(size: int) -> int: ...

class Worker:
    def __init__(
        self,
        builder: PasBatchBuilder,
        negative_samplers: Sequence[tuple[AliasSampler, np.ndarray]],
        *,
        inputs: np.ndarray,
        outputs: np.ndarray,
        weights: np.ndarray,
        input_accumulators: np.ndarray,
        output_accumulators: np.ndarray,
        input_rates: np.ndarray,
        vector_size: int,
        negative: int,
        negative_weight: float,
        loss: str,
        weight_range: float,
        local_row_count: int,
        thread_count: int,
    ) -> None: ...
    def train(
        self, starts: np.ndarray, span: int, alphas: np.ndarray, seed: int, stop: np.ndarray
    ) -> tuple[float, int, int]: ...
