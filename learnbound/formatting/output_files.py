"""Writing output files, so that a failed write leaves no partial file."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

from learnbound_derivations.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file at `path`, or the target of that symbolic link, with `content` in one step."""
    if path.exists() and not path.is_file():  # A device or a named pipe cannot be replaced.
        path.write_bytes(content)
        return
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only")
    temporary_path = target.with_name(f".{uuid4().hex}.tmp")
    try:
        temporary_path.write_bytes(content)
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary_path.unlink(missing_ok=True)
