"""Queries a git repository without running a hook, a filter or a file system monitor, and without fetching."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.problems import quote_code

from .errors import InputError

#: Files that are read may total this multiple of `limits.BYTES`, because those that are later skipped do not count.
_READ_LIMIT_FACTOR = 10
#: Git sets these for a hook. They describe the hook's repository and working directory, whatever `-C` names.
_LOCATION_VARIABLES = frozenset({"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"})
#: A partial clone fetches missing objects on demand. Git versions without the first variable obey the second.
_OFFLINE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_SHALLOW_CLONE_HINT = (
    "This clone is shallow: fetch that revision first, or in GitHub Actions check out with `fetch-depth: 0`."
)


class CommitRange(NamedTuple):
    """The ids of two commits to compare. `new` is None for the working tree."""

    old: str
    new: str | None


class GitRepository(NamedTuple):
    """The repository whose working tree is the absolute directory `root`. Methods raise `InputError` on failure."""

    root: Path

    @classmethod
    def from_path(cls, path: Path) -> "GitRepository":
        """Return the repository that contains the absolute `path`, which need not exist."""
        existing_directory = next(ancestor for ancestor in (path, *path.parents) if ancestor.is_dir())
        output = cls(existing_directory).read_output("rev-parse", "--show-toplevel")
        return cls(Path(os.fsdecode(output.removesuffix(b"\n"))).resolve())

    def resolve_commit(self, revision: str) -> str:
        """Return the commit id of `revision`, which must not be a range or a git option."""
        if revision.startswith("-") or ".." in revision or not revision.isprintable():
            raise InputError(f"{quote_code(revision)} is not a revision. Name a commit, such as `origin/main`.")
        commit_id = self.find_commit(revision)
        if commit_id is None:
            raise self._build_history_error(f"This repository has no revision {quote_code(revision)}.")
        return commit_id

    def find_commit(self, revision: str) -> str | None:
        """Return the commit id of `revision`, or None if the repository lacks it."""
        result = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return result.stdout.decode().strip() if result.returncode == 0 else None

    def resolve_range(self, text: str, *, use_merge_base: bool = False) -> CommitRange:
        """Return the commits that `git diff` compares for `text`: `REV`, `A..B` or `A...B`.

        With `use_merge_base`, a single `REV` stands for its merge base with `HEAD`.
        """
        old_name, separator, new_name = text.partition("..." if "..." in text else "..")
        if separator and not (old_name or new_name):
            raise InputError(f"{quote_code(text)} names no revision. Write a range such as `main...HEAD`.")
        old = self.resolve_commit(old_name or "HEAD" if separator else text)
        new = self.resolve_commit(new_name or "HEAD") if separator else None
        if separator == "..." or (use_merge_base and not separator):
            result = self._run("merge-base", old, new or "HEAD")
            if result.returncode != 0:
                names = f"{quote_code(old_name or 'HEAD')} and {quote_code(new_name or 'HEAD')}"
                raise self._build_history_error(f"The revisions {names} have no merge base.")
            old = result.stdout.decode().strip()
        return CommitRange(old, new)

    def describe_range_end(self, text: str) -> str:
        """Return the name of the new revision in the range `text`. For `HEAD`, that is the current branch if any."""
        name = text.partition("..")[2].removeprefix(".") or "HEAD"
        if name != "HEAD":
            return name
        return self._run("symbolic-ref", "--quiet", "--short", "HEAD").stdout.decode(errors="replace").strip() or name

    def is_ignored(self, path: Path) -> bool:
        """Return True if the absolute `path` is untracked and matches an ignore pattern."""
        return self._run("check-ignore", "--quiet", "--", str(path)).returncode == 0

    def read_objects(self, object_ids: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each object. Raise `LimitError` before reading any if their total size is excessive."""
        request = "".join(f"{object_id}\n" for object_id in object_ids).encode()
        result = self._run("cat-file", "--batch-check=%(objectsize)", stdin=request)
        size_lines = result.stdout.splitlines()
        if result.returncode != 0 or not all(line.isdigit() for line in size_lines):
            raise InputError("This clone lacks some files of that revision. Fetch it first.")
        sizes = [int(line) for line in size_lines]
        limits.BYTES.check(sum(sizes) // _READ_LIMIT_FACTOR)

        # Each object is printed as a header line, its content and a newline.
        output = self.read_output("cat-file", "--batch", stdin=request)
        header_start = 0
        for size in sizes:
            content_start = output.index(b"\n", header_start) + 1
            yield output[content_start : content_start + size]
            header_start = content_start + size + 1

    def list_records(self, command: str, *arguments: str) -> list[str]:
        """Return the NUL-terminated records that `command` prints with `-z`."""
        return os.fsdecode(self.read_output(command, "-z", *arguments)).split("\0")[:-1]

    def read_output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Return the standard output of a git command."""
        result = self._run(*arguments, stdin=stdin)
        if result.returncode != 0:
            first_line = result.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(f"git cannot read {quote_code(self.root)}: {first_line.removeprefix('fatal: ')}")
        return result.stdout

    def _build_history_error(self, message: str) -> InputError:
        is_shallow = self.read_output("rev-parse", "--is-shallow-repository").strip() == b"true"
        return InputError(f"{message} {_SHALLOW_CLONE_HINT}" if is_shallow else message)

    def _run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        options = ["-C", str(self.root), "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"]
        environment = {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
        try:
            return subprocess.run(
                ["git", *options, *arguments],
                input=stdin,
                capture_output=True,
                check=False,
                env=environment | _OFFLINE_VARIABLES,
            )
        except FileNotFoundError:
            raise InputError("This option needs git, which is not on the PATH.") from None
