import numpy as np

from worel.corpus._string_table import StringTable
from worel.corpus._token_buffer import TokenBuffer

class LocalCounts:
    shared_size: int
    def add_to(self, totals: np.ndarray) -> None: ...

class WorkerTokenCounter:
    buffer: TokenBuffer
    entries: LocalCounts
    roles: LocalCounts
    def __init__(self, shared_entries: StringTable, shared_roles: StringTable) -> None: ...
    def import_shared_roles(self) -> None: ...
    def merge_new_keys(self) -> None: ...
    def count_tokens(self, tokens: np.ndarray) -> int: ...
