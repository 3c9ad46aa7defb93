"""The directory of shards.

Each shard is written atomically, so the file names alone record a job's progress, and no journal is needed.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from worel.parsing.shards import SHARD_NAME_PATTERN
from worel.utils.filesystem import write_atomically

_LOCK_FILE_NAME = ".lock"
_STAGING_DIRECTORY_NAME = ".worel-staging"


@contextmanager
def lock_output_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and exclude other jobs from it. The lock is released if this process is killed."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / _LOCK_FILE_NAME).acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"another job is parsing into {directory}") from None
    with lock:
        staging_directory = directory / _STAGING_DIRECTORY_NAME
        staging_directory.mkdir(exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def find_finished_shards(directory: Path, planned_names: Iterable[str], overwrite: bool) -> set[str]:
    """Return the `planned_names` that exist. Any other shard is deleted if `overwrite`, or else is an error."""
    existing_names = {name for name in os.listdir(directory) if SHARD_NAME_PATTERN.fullmatch(name)}
    stale_names = existing_names.difference(planned_names)
    if stale_names and not overwrite:
        raise FileExistsError(
            f"{directory} contains {len(stale_names)} shard(s) made from other text or with another model or "
            f"settings, such as {min(stale_names)}; choose another directory, or pass overwrite=True"
        )
    for name in stale_names:
        (directory / name).unlink()
    return existing_names - stale_names


def write_shard(directory: Path, name: str, compressed_data: bytes) -> None:
    """Write a shard atomically. The caller must hold `lock_output_directory(directory)`."""
    # Given the final name, write_atomically would compress the data again, and list every shard on each call.
    staged_path = directory / _STAGING_DIRECTORY_NAME / "shard"
    with write_atomically(staged_path) as temporary_path:
        Path(temporary_path).write_bytes(compressed_data)
    staged_path.replace(directory / name)
