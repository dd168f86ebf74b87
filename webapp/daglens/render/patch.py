"""Formats the change of a file as a unified diff that `patch` and `git apply` accept."""

import difflib
import re

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def format_patch(path: str, old_content: str, new_content: str) -> str:
    """Return the patch from `old_content` to `new_content`, with their own line endings."""
    lines = difflib.unified_diff(_LINE.findall(old_content), _LINE.findall(new_content), f"a/{path}", f"b/{path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
