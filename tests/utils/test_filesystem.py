"""Output checks and atomic writing."""

import errno
import gzip
import io
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import metadata
from pathlib import Path

import pytest

from worel.utils import filesystem
from worel.utils.filesystem import check_writable, check_writable_directory, write_atomically

OTHER_ID = 54321
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
root_only = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can change a file's owner")


def write_bytes(target, content=b"new"):
    with write_atomically(target) as temporary_path:
        Path(temporary_path).write_bytes(content)


def run_script(script, **options):
    imports = "import os, pathlib\nfrom worel.utils.filesystem import write_atomically\n"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", imports + script], env=environment, **options)


def deny_chown(path, uid, gid):
    raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))


@pytest.fixture(autouse=True)
def existing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "existing"
    path.write_bytes(b"old")
    return path


@pytest.fixture(params=[check_writable, write_bytes])
def operation(request):
    """The check and the write must reject the same targets."""
    return request.param


@pytest.mark.parametrize("name", ["existing", "new", "new.gz", os.devnull])
def test_check_writable_changes_nothing(name, existing):
    check_writable(name)
    assert os.listdir() == ["existing"]
    assert existing.read_bytes() == b"old"


@posix_only
@pytest.mark.parametrize(
    ("name", "error_type"),
    [
        ("existing/", IsADirectoryError),
        ("existing/.", IsADirectoryError),
        ("new/", IsADirectoryError),
        (".", IsADirectoryError),
        ("", IsADirectoryError),
        ("missing/../existing", FileNotFoundError),
        ("missing/new", FileNotFoundError),
        ("existing/../existing", NotADirectoryError),
    ],
)
def test_invalid_path_is_rejected(operation, name, error_type, existing):
    with pytest.raises(error_type, match=f"cannot write {name}: "):
        operation(name)
    assert os.listdir() == ["existing"]
    assert existing.read_bytes() == b"old"


@posix_only
@pytest.mark.parametrize("destination", ["missing/../existing", "existing/", "link"])
def test_unresolvable_symlink_is_rejected(operation, destination, existing):
    os.symlink(destination, "link")
    with pytest.raises(OSError, match="cannot write link: "):
        operation("link")
    assert existing.read_bytes() == b"old"


@pytest.mark.parametrize("scheme", ["http", "https", "unknown"])
def test_unwritable_url_is_rejected_without_credentials(operation, scheme):
    with pytest.raises(ValueError, match=f"cannot write the {scheme}:// URL") as caught:
        operation(f"{scheme}://user:SECRET@127.0.0.1/model?signature=SECRET")
    assert "SECRET" not in str(caught.value)
    assert os.listdir() == ["existing"]


def test_allow_url_false_accepts_only_file_urls(existing):
    check_writable(existing.as_uri(), allow_url=False)
    check_writable("ftp://127.0.0.1/model")
    with pytest.raises(ValueError, match="must be a local path"):
        check_writable("ftp://127.0.0.1/model", allow_url=False)


@pytest.mark.parametrize(("extra", "module"), [("zst", "backports"), ("lz4", "lz4")])
def test_missing_compression_package_is_named(operation, extra, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    if f".{extra}" not in filesystem.get_supported_extensions():
        pytest.skip(f"this smart_open does not support .{extra}")
    with pytest.raises(ImportError, match=rf"pip install 'smart_open\[{extra}\]', or use the extension .gz"):
        operation(f"model.{extra}")
    assert extra in metadata("smart_open").get_all("Provides-Extra")
    operation("model.gz")


def test_read_only_file_is_not_replaced(operation, existing):
    existing.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only\. Make it writable"):
        operation(existing)
    assert existing.read_bytes() == b"old"
    existing.chmod(0o644)
    operation(existing)


@posix_only
def test_write_keeps_symlink_and_mode_and_updates_mtime(existing):
    existing.chmod(0o640)
    os.utime(existing, (0, 0))
    os.symlink(existing, "link")
    write_bytes("link")
    assert os.path.islink("link")
    assert existing.read_bytes() == b"new"
    assert stat.S_IMODE(existing.stat().st_mode) == 0o640
    assert existing.stat().st_mtime > 0


@posix_only
def test_new_file_has_umask_mode(existing):
    with write_atomically("new") as temporary_path:
        Path(temporary_path).touch(0o600)
    assert os.stat("new").st_mode == existing.stat().st_mode


@root_only
def test_write_keeps_owner_and_group(existing):
    os.chown(existing, OTHER_ID, OTHER_ID + 1)
    write_bytes(existing)
    assert existing.read_bytes() == b"new"
    assert (existing.stat().st_uid, existing.stat().st_gid) == (OTHER_ID, OTHER_ID + 1)


@root_only
def test_file_whose_owner_cannot_be_kept_is_rejected(operation, existing, monkeypatch):
    os.chown(existing, OTHER_ID, -1)
    monkeypatch.setattr(os, "chown", deny_chown)
    with pytest.raises(PermissionError, match=rf"change its owner \(uid {OTHER_ID}\)"):
        operation(existing)
    assert existing.read_bytes() == b"old"


@root_only
def test_group_permissions_do_not_pass_to_another_group(existing, monkeypatch):
    os.chown(existing, -1, OTHER_ID)
    existing.chmod(0o664)
    monkeypatch.setattr(os, "chown", deny_chown)
    write_bytes(existing)
    assert stat.S_IMODE(existing.stat().st_mode) == 0o644


def test_failed_write_keeps_previous_file(existing):
    with pytest.raises(OSError, match="cannot write existing: disk full") as caught, write_atomically("existing"):
        raise OSError(errno.ENOSPC, "disk full")
    assert caught.value.errno == errno.ENOSPC
    assert os.listdir() == ["existing"]
    assert existing.read_bytes() == b"old"


def test_extension_selects_compression():
    write_bytes("new.GZ")
    assert gzip.decompress(Path("new.GZ").read_bytes()) == b"new"


def test_open_file_receives_content():
    write_bytes(stream := io.BytesIO())
    assert stream.getvalue() == b"new"


@posix_only
def test_named_pipe_is_not_replaced():
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as executor:
        content = executor.submit(Path("pipe").read_bytes)
        write_bytes("pipe")
    assert content.result() == b"new"
    assert Path("pipe").is_fifo()


@posix_only
@pytest.mark.parametrize(
    ("name", "mode", "expected"), [("/dev/stdout", "ab", b"old<new>"), ("/dev/fd/1", "wb", b"<new>")]
)
def test_redirected_stdout_is_written_at_its_offset(name, mode, expected, existing):
    script = f"print(end='<')\nwith write_atomically({name!r}) as path: pathlib.Path(path).write_text('new')\n"
    with open(existing, mode) as log:
        run_script(script + "print(end='>')", stdout=log, check=True)
    assert existing.read_bytes() == expected


@posix_only
def test_read_only_descriptor_is_rejected(operation, existing):
    with open(existing) as file, pytest.raises(OSError, match="cannot write /dev/fd/"):
        operation(f"/dev/fd/{file.fileno()}")
    assert existing.read_bytes() == b"old"


@pytest.fixture
def stale_directory(existing):
    """The temporary directory that a killed writer of `existing` leaves."""
    script = "with write_atomically('existing') as path: pathlib.Path(path).touch(); os.kill(os.getpid(), 9)"
    assert run_script(script).returncode == -signal.SIGKILL
    assert existing.read_bytes() == b"old"
    [directory] = set(existing.parent.iterdir()) - {existing}
    return directory


@posix_only
def test_killed_writer_is_cleaned_up_by_next_use_of_target(operation, stale_directory):
    operation("existing")
    assert os.listdir() == ["existing"]


@posix_only
def test_killed_writer_of_other_target_is_cleaned_up_by_age(stale_directory):
    write_bytes("new")
    assert stale_directory.exists()
    for path in (stale_directory, *stale_directory.iterdir()):
        os.utime(path, (0, 0))
    write_bytes("new")
    assert not stale_directory.exists()


def test_running_writer_is_not_cleaned_up(existing):
    with write_atomically(existing) as temporary_path:
        Path(temporary_path).write_bytes(b"outer")
        write_bytes(existing, b"inner")
    assert existing.read_bytes() == b"outer"


def test_concurrent_writers_of_one_target_all_succeed(existing):
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(write_bytes, [existing] * 40))
    assert existing.read_bytes() == b"new"
    assert os.listdir() == ["existing"]


def test_check_writable_directory_returns_real_path_and_creates_nothing(tmp_path):
    assert check_writable_directory("missing/../a/b", ["file"]) == str(tmp_path.resolve() / "a" / "b")
    assert os.listdir() == ["existing"]


@pytest.mark.parametrize(
    ("name", "error_type", "message"),
    [
        ("existing/", NotADirectoryError, "existing is not a directory"),
        ("existing/a", NotADirectoryError, "existing is not a directory"),
        (".", PermissionError, "read-only"),
        ("http://127.0.0.1/a", ValueError, "must be a local path"),
    ],
)
def test_check_writable_directory_rejects(name, error_type, message, existing):
    existing.chmod(0o444)
    with pytest.raises(error_type, match=message):
        check_writable_directory(name, ["existing"])
