"""Reads a corpus on several threads, with exactly the result and the errors of a sequential read.

A worker scans its partition speculatively, assuming that the layout has not changed. Partitions then commit in corpus
order. If the assumption holds, the commit only assigns IDs to new words and an offset to the tokens. If it fails, or
the scan raised an error, the worker scans the partition again with the reader of the previous partition.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing

from worel.corpus import partitions
from worel.corpus._token_buffer import ROLE_LIMIT, TokenBuffer
from worel.corpus._token_counts import WorkerTokenCounter
from worel.corpus.conll import ConllCorpus
from worel.corpus.partitions import Partition
from worel.corpus.reader import CONLLU_LAYOUT, UNKNOWN_LAYOUT, FileReader, Layout
from worel.corpus.store import SpillBuffer, TokenStore
from worel.utils.threads import POLL_SECONDS, DaemonAwareExecutor

MAX_BUFFERED_TOKENS = 1 << 19  # uncommitted tokens beyond this are spilled to disk
MAX_LOCAL_ENTRIES = 1 << 18  # a larger local string table is discarded, or each worker would hold the whole vocabulary

# Resolves to the reader in its state at the end of a partition, or to the first error up to there.
CommitFuture = Future[FileReader]


class ParallelReader:
    """Reads `corpus` into `store` once. `field` overrides the corpus's field."""

    def __init__(self, corpus: ConllCorpus, store: TokenStore, field: str | None, workers: int) -> None:
        self._corpus = corpus
        self._store = store
        self._field = field
        self._workers = workers
        self._scan_semaphore = threading.Semaphore(workers)
        self._idle_counters: list[WorkerTokenCounter] = []
        self._predicted_layout = CONLLU_LAYOUT
        self._scanned_token_count = 0
        self._is_stopped = False

    def read_corpus(self, report_progress: Callable[[int], None]) -> None:
        """Read all files, and call `report_progress` periodically with the number of tokens scanned."""
        files, encoding = self._corpus.files, self._corpus.encoding
        thread_count = self._workers
        if partitions.select_unsplit_files(files, encoding):
            thread_count *= 2  # files differ in size, so a spare thread scans while another waits to commit
        tasks: deque[Future[None]] = deque()

        def wait_for_tasks(max_pending_count: int) -> None:
            while len(tasks) > max_pending_count or (tasks and tasks[0].done()):
                if wait([tasks[0]], POLL_SECONDS).done:
                    tasks.popleft().result()
                report_progress(self._scanned_token_count)

        previous_commit: CommitFuture = Future()
        previous_commit.set_result(self._corpus.create_reader(files[0], self._field))
        with DaemonAwareExecutor(thread_count) as executor:
            try:
                for partition in partitions.split_corpus(files, encoding):
                    commit: CommitFuture = Future()
                    tasks.append(executor.submit(self._read_partition, partition, previous_commit, commit))
                    previous_commit = commit
                    wait_for_tasks(2 * thread_count)
                wait_for_tasks(0)
            finally:
                self._is_stopped = True
        for counter in self._idle_counters:
            self._store.merge_counter(counter)

    def _read_partition(self, partition: Partition, previous_commit: CommitFuture, commit: CommitFuture) -> None:
        try:
            counter = self._acquire_counter()
            layout = UNKNOWN_LAYOUT if partition.is_first else self._predicted_layout
            with closing(SpillBuffer(counter.buffer)) as uncommitted:
                speculative_reader = self._scan_speculatively(partition, layout, counter.buffer, uncommitted)
                reader = previous_commit.result()
                if partition.is_first:
                    reader = self._corpus.create_reader(partition.name, self._field)
                is_within_role_limit = len(self._store.roles) + len(counter.buffer.roles) <= ROLE_LIMIT
                is_prediction_correct = reader.is_between_sentences and reader.layout == layout
                if speculative_reader and is_within_role_limit and is_prediction_correct:
                    speculative_reader.offset_line_numbers(reader)
                    offset = self._store.reserve_tokens(counter, len(uncommitted))
                    self._finish_commit(commit, partition, speculative_reader)
                    self._write_tokens(counter, offset, uncommitted)
                else:
                    counter = self._replace_counter(counter)  # its string tables may contain misread strings
                    self._scan_sequentially(partition, reader, counter)
                    self._finish_commit(commit, partition, reader)
            if len(counter.buffer.entries) > MAX_LOCAL_ENTRIES:
                counter = self._replace_counter(counter)
            self._idle_counters.append(counter)
        except BaseException as error:
            if not commit.done():
                commit.set_exception(error)
            raise

    def _scan_speculatively(
        self, partition: Partition, layout: Layout, buffer: TokenBuffer, uncommitted: SpillBuffer
    ) -> FileReader | None:
        """Return the reader at the end of `partition`, or None if the partition must be scanned sequentially."""
        if not partition.starts_sentence:
            return None
        reader = self._corpus.create_reader(partition.name, self._field, layout)
        reported_count = 0
        with self._scan_semaphore:
            self._raise_if_stopped()
            try:
                for _ in reader.scan(partition.read_chunks(), buffer):
                    self._scanned_token_count += buffer.token_count - reported_count
                    if buffer.token_count > MAX_BUFFERED_TOKENS:
                        uncommitted.spill()
                    reported_count = buffer.token_count
                    self._raise_if_stopped()
            except ValueError:  # its line number, and whether it is an error at all, depend on earlier partitions
                return None
        return reader

    def _scan_sequentially(self, partition: Partition, reader: FileReader, counter: WorkerTokenCounter) -> None:
        counter.import_shared_roles()
        for _ in reader.scan(partition.read_chunks(), counter.buffer):
            self._store.append_tokens(counter, counter.buffer.take())
            self._scanned_token_count = max(self._scanned_token_count, self._store.token_count)
            self._raise_if_stopped()

    def _write_tokens(self, counter: WorkerTokenCounter, offset: int, uncommitted: SpillBuffer) -> None:
        for tokens in uncommitted.read_batches():
            self._store.write_tokens(counter, offset, tokens)
            offset += len(tokens)
            self._raise_if_stopped()

    def _acquire_counter(self) -> WorkerTokenCounter:
        try:
            return self._idle_counters.pop()
        except IndexError:
            return self._store.create_counter()

    def _replace_counter(self, counter: WorkerTokenCounter) -> WorkerTokenCounter:
        self._store.merge_counter(counter)
        return self._store.create_counter()

    def _finish_commit(self, commit: CommitFuture, partition: Partition, reader: FileReader) -> None:
        reader.check_required_columns(is_end_of_file=partition.is_last)
        self._corpus.collect_skipped(reader)
        if reader.layout.columns:
            self._predicted_layout = reader.layout
        commit.set_result(reader)

    def _raise_if_stopped(self) -> None:
        if self._is_stopped:
            raise CancelledError
