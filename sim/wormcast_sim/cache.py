"""The user's cache of builds, each one file that is named by a hash of its inputs."""

import fcntl
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

#: Past this size, the builds that were used longest ago are removed.
CACHE_BYTES = 2**30


def cached(inputs: object, make: Callable[[Path], Path]) -> Path:
    """The file that `make` builds, in an empty folder, from inputs with this `repr`.

    A second process that wants the same file waits for the first.
    """
    folder = Path(os.environ.get("WORMCAST_CACHE") or user_cache_path("wormcast")).absolute()
    folder = folder / "builds"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{sha256(repr(inputs).encode()).hexdigest()[:32]}.build"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            _prune(folder)
            with TemporaryDirectory(prefix="wormcast-") as scratch:
                Path(shutil.move(make(Path(scratch)), path.with_suffix(".part"))).replace(path)
        os.utime(path)
    return path


def _prune(folder: Path) -> None:
    # Another process may be pruning too.
    with suppress(FileNotFoundError):
        size = 0
        for path in sorted(folder.glob("*.build"), key=lambda path: -path.stat().st_mtime):
            size += path.stat().st_size
            if size > CACHE_BYTES:
                path.unlink()
