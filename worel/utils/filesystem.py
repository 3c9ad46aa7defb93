"""Classifies paths and URLs, checks outputs before any work, and writes files atomically."""

import errno
import io
import os
import shutil
import stat
import sys
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeAlias

import smart_open
from smart_open.compression import compression_wrapper, get_supported_extensions
from smart_open.transport import get_transport

PathOrUrl: TypeAlias = str | os.PathLike[str]
OutputTarget: TypeAlias = PathOrUrl | IO[bytes]

TEMPORARY_DIRECTORY_PREFIX = ".worel-draft-"
STALE_AGE_SECONDS = 3600  # a running writer modifies its temporary file more often than this
COPY_BUFFER_BYTES = 1 << 20
MAX_SYMLINK_DEPTH = 40
_OUTPUT_FILE_NAME = "output"
_LOCK_FILE_NAME = "lock"
_ERROR_PREFIX = "cannot write "


def is_url(name: str) -> bool:
    """Return whether `name` has a URL scheme."""
    return "://" in name


def strip_compression_suffix(name: str) -> str:
    """Return `name` without a final extension such as ".gz"."""
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in get_supported_extensions() else name


def get_local_path(name: PathOrUrl) -> str | None:
    """Return the path that `name` denotes, with "~" expanded, or None for a URL other than file://."""
    name = os.fspath(name).removeprefix("file://")
    return None if is_url(name) else os.path.expanduser(name)


def is_compressed(name: PathOrUrl) -> bool:
    """Return whether `name` has the extension of a compression format."""
    return strip_compression_suffix(os.fspath(name)) != os.fspath(name)


def is_mappable(name: PathOrUrl) -> bool:
    """Return whether `name` is an uncompressed, local, regular file."""
    path = get_local_path(name)
    return path is not None and os.path.isfile(path) and not is_compressed(name)


def is_same_file(first: PathOrUrl, second: PathOrUrl) -> bool:
    """Return whether two names denote one file, which need not exist yet."""
    first_path, second_path = get_local_path(first), get_local_path(second)
    if first_path is None or second_path is None:
        return os.fspath(first) == os.fspath(second)
    first_path, second_path = os.path.realpath(first_path), os.path.realpath(second_path)
    if os.path.exists(first_path) and os.path.exists(second_path):
        return os.path.samefile(first_path, second_path)
    return os.path.normcase(first_path) == os.path.normcase(second_path)


def resolve_output_path(name: PathOrUrl) -> str | None:
    """Return the real path of the regular file that `write_atomically(name)` creates or replaces.

    Returns:
        None for a URL, a pipe, a device or a descriptor such as /dev/stdout, which are written as streams.

    Raises:
        OSError: `name` denotes a directory, or its parent directory does not exist.
    """
    path = get_local_path(name)
    if path is None or _find_descriptor(path) is not None:
        return None
    with _translate_write_errors(name):
        # realpath drops a trailing "/" and collapses "missing/..", and would so select a file that `path` is not.
        if os.path.basename(path) in ("", os.curdir, os.pardir) or os.path.isdir(path):
            raise IsADirectoryError(errno.EISDIR, "it is the path of a directory, not of a file")
        os.stat(os.path.join(os.path.dirname(path), os.curdir))
        if os.path.exists(path) and not os.path.isfile(path):
            return None
        real_path = os.path.realpath(path)
        if os.path.lexists(real_path):
            os.stat(path)  # fails for a symbolic link that is circular, or that leads through "missing/.."
        return real_path


def check_writable(name: PathOrUrl, *, allow_url: bool = True) -> None:
    """Check that `write_atomically(name)` can succeed. Nothing is written, and no server is contacted.

    Args:
        name: The output's path or URL.
        allow_url: Whether to accept a URL other than file://.

    Raises:
        ValueError: `name` is a URL that is not allowed, or whose scheme cannot be written.
        ImportError: Its compression format or URL scheme needs a package that is not installed.
        OSError: The file cannot be created, or cannot be replaced with its permissions and owner.
    """
    if not allow_url:
        require_local_path(name)
    with _prepare_output(name):
        pass


def check_writable_directory(name: PathOrUrl, file_names: Iterable[str] = ()) -> str:
    """Check that the local directory `name` exists or can be created, and that `file_names` in it are writable.

    Returns:
        The directory's real path, which the caller must use for writing. The directory is not created.

    Raises:
        ValueError: `name` is a URL.
        OSError: The directory or one of the files cannot be written.
    """
    directory = os.path.realpath(require_local_path(name))
    ancestor = directory
    while not os.path.lexists(ancestor) and ancestor != os.path.dirname(ancestor):
        ancestor = os.path.dirname(ancestor)
    with _translate_write_errors(name):
        if not os.path.isdir(ancestor):
            raise NotADirectoryError(errno.ENOTDIR, f"{ancestor} is not a directory")
        os.rmdir(tempfile.mkdtemp(prefix=TEMPORARY_DIRECTORY_PREFIX, dir=ancestor))
    if ancestor == directory:
        for file_name in file_names:
            check_writable(os.path.join(directory, file_name))
    return directory


def require_local_path(name: PathOrUrl) -> str:
    """Return `get_local_path(name)` for an output. Raises ValueError for a URL."""
    path = get_local_path(name)
    if path is None:
        raise ValueError(f"{_ERROR_PREFIX}{_describe_target(name)}: this output must be a local path")
    return path


@contextmanager
def write_atomically(target: OutputTarget) -> Iterator[str]:
    """Yield the path of a temporary file, and publish it as `target` if the block raises no exception.

    A regular file is replaced by a rename and keeps its permissions and owner, so a failure or a kill leaves
    the previous file intact. Any other target receives a copy of the complete temporary file.

    Args:
        target: A path or URL, compressed according to its extension, or an open binary file.

    Raises:
        ValueError, ImportError, OSError: As for `check_writable`, before the block runs.
    """
    with _prepare_output(target) as (temporary_path, real_path):
        yield temporary_path
        if not isinstance(target, str | os.PathLike):
            _copy_to_stream(temporary_path, target)
        elif real_path is None:
            _publish_to_stream(temporary_path, os.fspath(target))
        else:
            if is_compressed(target):
                temporary_path = _compress_file(temporary_path, os.path.splitext(target)[1])
            _replace_file(temporary_path, real_path)


@contextmanager
def _prepare_output(target: OutputTarget) -> Iterator[tuple[str, str | None]]:
    """Run every check on `target`. Yields a temporary path, and the result of `resolve_output_path`."""
    real_path = None
    with _translate_write_errors(target):
        if isinstance(target, str | os.PathLike):
            real_path = resolve_output_path(target)
            if real_path is None:
                _check_stream(os.fspath(target))
            _check_compression(target)
        elif not hasattr(target, "write"):
            raise TypeError(f"the output must be a path, a URL or an open binary file, not {type(target).__name__}")
        with _create_temporary_directory(real_path) as directory:
            if real_path is not None and os.path.exists(real_path):
                _check_replaceable(real_path, directory)
            yield os.path.join(directory, _OUTPUT_FILE_NAME), real_path


def _check_stream(name: str) -> None:
    path = get_local_path(name)
    if path is None:
        scheme = name.partition("://")[0].lower()
        message = f"{_ERROR_PREFIX}{_describe_target(name)}: the scheme is read-only or unknown. Use a local path"
        if scheme in ("http", "https"):
            raise ValueError(message)
        try:
            get_transport(scheme)
        except NotImplementedError:
            raise ValueError(message) from None
    elif (descriptor := _find_descriptor(path)) is not None:
        os.write(descriptor, b"")  # fails unless the descriptor is open for writing
    elif not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _check_compression(name: PathOrUrl) -> None:
    if not is_compressed(name):
        return
    extension = os.path.splitext(name)[1].lower()
    try:
        compression_wrapper(io.BytesIO(), "wb", extension).close()
    except ImportError as error:
        raise ModuleNotFoundError(
            f"{_ERROR_PREFIX}{_describe_target(name)}: {extension} compression needs a package that is not installed. "
            f"Run pip install 'smart_open[{extension[1:]}]', or use the extension .gz",
            name=error.name,
        ) from None


def _check_replaceable(real_path: str, temporary_directory: str) -> None:
    """A rename ignores the permissions and the owner of the file that it replaces, so check both."""
    status = os.stat(real_path)
    # The mode is tested too, because os.access lets root write to any file.
    if not status.st_mode & 0o222 or not os.access(real_path, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only. Make it writable, or choose another path")
    probe_path = os.path.join(temporary_directory, "probe")
    with open(probe_path, "x"):
        pass
    if os.stat(probe_path).st_uid != status.st_uid:
        try:
            os.chown(probe_path, status.st_uid, -1)
        except OSError:
            message = f"replacing the file would change its owner (uid {status.st_uid}). Choose another path"
            raise PermissionError(errno.EPERM, message) from None


def _find_descriptor(path: str) -> int | None:
    """Return N if `path` is /dev/fd/N or a link to it, as /dev/stdout is."""
    descriptor_directory = os.path.realpath("/dev/fd")
    for _ in range(MAX_SYMLINK_DEPTH):
        directory, file_name = os.path.split(path)
        if file_name.isdecimal() and os.path.realpath(directory) == descriptor_directory:
            return int(file_name)
        if not os.path.islink(path):
            break
        path = os.path.join(directory, os.readlink(path))
    return None


def _copy_to_stream(source_path: str, stream: IO[bytes]) -> None:
    with open(source_path, "rb") as source:
        shutil.copyfileobj(source, stream, COPY_BUFFER_BYTES)


def _publish_to_stream(temporary_path: str, name: str) -> None:
    path = get_local_path(name)
    descriptor = None if path is None else _find_descriptor(path)
    if descriptor is None:
        with smart_open.open(path or name, "wb") as stream:
            _copy_to_stream(temporary_path, stream)
        return
    for standard_stream in (sys.stdout, sys.stderr):
        if standard_stream is not None:
            standard_stream.flush()  # text that was printed earlier comes first
    # Opening the path again would truncate a file that the shell has redirected the descriptor to.
    with open(descriptor, "wb", closefd=False) as raw, compression_wrapper(raw, "wb", filename=name) as stream:
        _copy_to_stream(temporary_path, stream)


def _compress_file(path: str, extension: str) -> str:
    with smart_open.open(path + extension, "wb") as stream:
        _copy_to_stream(path, stream)
    return path + extension


def _replace_file(temporary_path: str, real_path: str) -> None:
    with open(temporary_path, "r+b") as file:
        os.fsync(file.fileno())
    if os.path.exists(real_path):
        _copy_permissions_and_owner(real_path, temporary_path)
    else:
        # The caller may have created the file with mode 0600. A new file shows the mode that the umask gives.
        with open(temporary_path + ".mode", "x") as reference:
            shutil.copymode(reference.name, temporary_path)
    os.replace(temporary_path, real_path)


def _copy_permissions_and_owner(source_path: str, destination_path: str) -> None:
    source, destination = os.stat(source_path), os.stat(destination_path)
    shutil.copystat(source_path, destination_path)  # unlike copymode, it copies an ACL on Linux
    os.utime(destination_path)
    if source.st_gid != destination.st_gid:
        try:
            os.chown(destination_path, -1, source.st_gid)
        except OSError:
            # This user is not in that group. The new group gets no more access than other users have.
            other_bits = source.st_mode & stat.S_IRWXO
            os.chmod(destination_path, (stat.S_IMODE(source.st_mode) & ~stat.S_IRWXG) | (other_bits << 3))
    if source.st_uid != destination.st_uid:
        os.chown(destination_path, source.st_uid, -1)


@contextmanager
def _create_temporary_directory(real_path: str | None) -> Iterator[str]:
    """Yield a private directory next to `real_path`, locked for as long as this process uses it."""
    parent, file_name = os.path.split(real_path) if real_path else (tempfile.gettempdir(), "")
    prefix = f"{TEMPORARY_DIRECTORY_PREFIX}{zlib.crc32(os.fsencode(file_name)):08x}-"
    _remove_stale_directories(parent, prefix)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as directory,
        open(os.path.join(directory, _LOCK_FILE_NAME), "xb") as lock_file,
    ):
        _try_lock(lock_file)
        yield directory


def _remove_stale_directories(parent: str, target_prefix: str) -> None:
    """Remove the temporary directories of killed writers.

    Those of the same target are removed as soon as they are unlocked. Others are removed only by age,
    because on some network file systems a lock is not visible to other hosts.
    """
    try:
        names = [name for name in os.listdir(parent) if name.startswith(TEMPORARY_DIRECTORY_PREFIX)]
    except PermissionError:  # a directory can be writable and not readable
        return
    for name in names:
        directory = os.path.join(parent, name)
        with suppress(OSError):  # it belongs to another user, or has just been removed
            if not os.path.islink(directory) and _is_stale(directory, name.startswith(target_prefix)):
                shutil.rmtree(directory, ignore_errors=True)


def _is_stale(directory: str, has_same_target: bool) -> bool:
    entries = list(os.scandir(directory))
    last_modified = max(os.path.getmtime(path) for path in [directory, *(entry.path for entry in entries)])
    if last_modified < time.time() - STALE_AGE_SECONDS:
        return True
    # A writer creates data files only after it has taken the lock.
    if not has_same_target or all(entry.name == _LOCK_FILE_NAME for entry in entries):
        return False
    with open(os.path.join(directory, _LOCK_FILE_NAME), "r+b") as lock_file:
        return _try_lock(lock_file)


def _try_lock(lock_file: IO[bytes]) -> bool:
    """Return whether an exclusive lock was acquired. It is released when the file is closed or the process dies."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:  # the lock is held, or the file system has no locks
        return False
    return True


def _describe_target(target: OutputTarget) -> str:
    """Name `target` in an error. Of a URL only the scheme is shown, since the rest can hold credentials."""
    if not isinstance(target, str | os.PathLike):
        return str(getattr(target, "name", "the open file"))
    name = os.fspath(target)
    if get_local_path(name) is None:
        return f"the {name.partition('://')[0]}:// URL"
    return name


@contextmanager
def _translate_write_errors(target: OutputTarget) -> Iterator[None]:
    """Make an OSError name `target` and not the temporary file. Its errno, and so its type, is preserved."""
    try:
        yield
    except OSError as error:
        if error.errno is None or str(error.strerror).startswith(_ERROR_PREFIX):
            raise
        raise OSError(error.errno, f"{_ERROR_PREFIX}{_describe_target(target)}: {error.strerror}") from error
