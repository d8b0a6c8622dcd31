"""Write a file so that a failure never damages the one it replaces."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft path with the same suffix, and move it onto `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    draft = target.with_name(f".draft-{secrets.token_hex(4)}{target.suffix}")
    try:
        yield draft
        if target.exists():
            # A saved fit holds patient rows, so a file made private stays private.
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
