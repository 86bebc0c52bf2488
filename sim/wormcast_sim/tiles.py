"""Large tiles for the engine, built once and then kept in the user's cache."""

import pickle
from collections.abc import Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import wormcast_hdl
from wormcast_hdl.link.plane import Kind
from wormcast_hdl.tile.config import Config
from wormcast_hdl.tile.tile import Tile
from wormcast_sim.engine import LoweredTile, lowered
from wormcast_sim.garbage import uncollected


@uncollected()
def large_tile(config: Config, kind: Kind) -> LoweredTile:
    """Each of its `Repeated` parts is built only once. It runs a little more slowly for that."""
    made: list[LoweredTile] = []

    def make(folder: Path) -> Path:
        made.append(lowered(Tile(config, kind), copies=True))
        with (folder / "tile").open("wb") as file:
            pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
            pickler.fast = True  # no record of shared objects, which takes most of the time
            pickler.dump(made[0])
        return folder / "tile"

    # Nothing would show that a user's own attachment has been edited.
    if all(type(each).__module__.startswith("wormcast_hdl.") for each in config.attachments):
        # A cache that cannot be written, or cannot be locked as on Windows, only costs time.
        with suppress(OSError, ImportError):
            from wormcast_sim.cache import cached

            path = cached((_sources(), _spelt((config, kind))), make)
            made = made or [pickle.loads(path.read_bytes())]
    return made[0] if made else lowered(Tile(config, kind), copies=True)


def _spelt(value: object) -> str:
    """Like `repr`, but with every field of a dataclass, and with sets in order."""
    if is_dataclass(value):
        inner = [_spelt(getattr(value, field.name)) for field in fields(value)]
    elif isinstance(value, tuple | list):
        inner = list(map(_spelt, value))
    elif isinstance(value, Set):
        inner = sorted(map(_spelt, value))
    else:
        return repr(value)
    return f"{type(value).__name__}({','.join(inner)})"


@cache
def _sources() -> str:
    """A hash of all the code that a tile comes from."""
    digest = sha256(version("amaranth").encode())
    for package in (Path(wormcast_hdl.__file__).parent, Path(__file__).parent):
        for file in sorted(package.rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()
