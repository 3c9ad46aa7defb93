# The interface of every `_kernel_*` module in this package.

import numpy as np

from worel.counting._alias_sampler import AliasSampler
from worel.skipgram.kernel._example_sampler import ExampleSampler

def get_padded_size(size: int) -> int: ...

class Worker:
    def __init__(
        self,
        example_sampler: ExampleSampler,
        negative_sampler: AliasSampler,
        *,
        vector_size: int,
        composition: str,
        role_rate: float,
        thread_count: int = 1,
        inputs: np.ndarray,
        contexts: np.ndarray,
        roles: np.ndarray,
        input_rates: np.ndarray,
        context_rates: np.ndarray,
        negative: int,
        scales_negatives: bool,
        dependency_weight: float,
        negative_reuse_count: int,
        local_row_count: int = 0,
    ) -> None: ...
    def train(
        self, starts: np.ndarray, span: int, alphas: np.ndarray, seed: int, stop: np.ndarray
    ) -> tuple[float, int, int]: ...
