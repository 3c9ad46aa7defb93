"""Directory traversal and globbing that terminate on symlink cycles and raise an error for unreadable entries.

`glob.glob` and `Path.glob` silently skip unreadable directories and dangling links.
"""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

# A Universal Dependencies repository repeats its sentences in not-to-release. Only root can read lost+found.
IGNORED_DIRECTORIES = ("not-to-release", "lost+found")

_WILDCARD = re.compile(r"[*?[]")


def list_files(directory: str) -> Iterator[str]:
    """Yield the paths at any depth in `directory` that are neither hidden nor directories."""
    for subdirectory in _walk_directories(directory):
        yield from (entry.path for entry in _list_entries(subdirectory) if not entry.is_dir())


def expand_glob(pattern: str) -> Iterator[str]:
    """Yield the paths that match `pattern`, in which `**` matches any number of directories."""
    return _match_components("", Path(pattern).parts) if pattern else iter(())


def _match_components(path: str, components: tuple[str, ...]) -> Iterator[str]:
    if not components:
        yield path
        return
    directory = path or os.curdir
    if not os.path.isdir(directory):
        return
    component, remaining = components[0], components[1:]
    if component == "**":
        matches = list(_walk_directories(directory))
        remaining = remaining or ("*",)
    elif _WILDCARD.search(component):
        entries = _list_entries(directory, include_hidden=component.startswith("."))
        matches = [entry.path for entry in entries if fnmatch.fnmatch(entry.name, component)]
    else:
        child = os.path.join(path, component)
        try:
            os.lstat(child)
        except FileNotFoundError:
            return
        matches = [child]
    for match in matches:
        yield from _match_components(match, remaining)


def _walk_directories(root: str) -> Iterator[str]:
    """Yield `root` and each directory below it once. A link to an ancestor of `root` is not followed."""
    visited = set(Path(root).resolve().parents)
    pending = [root]
    while pending:
        directory = pending.pop()
        real_path = Path(directory).resolve()
        if real_path not in visited:
            visited.add(real_path)
            yield directory
            pending += [entry.path for entry in reversed(_list_entries(directory)) if entry.is_dir()]


def _list_entries(directory: str, include_hidden: bool = False) -> list[os.DirEntry[str]]:
    """Hidden names, such as the `._x.conllu` files of macOS archives, are left out by default."""
    with os.scandir(directory) as entries:
        listed = [entry for entry in entries if entry.name not in IGNORED_DIRECTORIES]
    if not include_hidden:
        listed = [entry for entry in listed if not entry.name.startswith(".")]
    return sorted(listed, key=lambda entry: entry.name)
