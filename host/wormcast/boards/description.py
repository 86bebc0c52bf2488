"""What a board says of itself: enough to make its `Hardware` again."""

import zlib
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal, get_type_hints

import msgspec
from amaranth.lib.data import Layout

from wormcast.errors import InputError
from wormcast.hardware import Hardware, build
from wormcast.topology.saved import SavedNetwork
from wormcast_boards.protocol import COMMAND_BYTES, OPERAND_BITS, ROOM, place_layout, row_bytes
from wormcast_hdl.codec import fields
from wormcast_hdl.params import Config
from wormcast_hdl.registers import register_map

#: The bytes that begin a description, and count those after them.
LENGTH_BYTES = 2
#: The file in which a build keeps it.
ROM = "description.bin"


class Description(msgspec.Struct, frozen=True, dict=True, array_like=True):
    board: str
    mhz: float
    network: SavedNetwork
    ports: int | Literal["all"]
    #: The fields of its `Config` that differ from those of the plain network.
    features: dict[str, Any]
    #: A hash of the configuration and the register map.
    digest: str

    @classmethod
    def of(cls, hardware: Hardware, board: str, mhz: float) -> "Description":
        config, plain = hardware.config, vars(build(hardware.network).config)
        if place_layout(config).size >= OPERAND_BITS:
            raise InputError("the hardware has more rows of RAM than a serial request can name")
        if max(row_bytes(config).values()) > (most := ROOM - COMMAND_BYTES):
            raise InputError(f"a serial request holds rows of up to {8 * most} bits: lower --width")
        features = msgspec.to_builtins({k: v for k, v in vars(config).items() if v != plain[k]})
        network = SavedNetwork.of(hardware.network)
        return cls(board, mhz, network, hardware.ports, features, _digest(hardware))

    @cached_property
    def hardware(self) -> Hardware:
        plain, types = build(self.network.restore()), get_type_hints(Config)
        features = {k: msgspec.convert(v, types[k]) for k, v in self.features.items()}
        return replace(plain, config=replace(plain.config, **features), ports=self.ports)

    def rom(self) -> bytes:
        packed = zlib.compress(msgspec.json.encode(self), 9)
        if len(packed) >> 8 * LENGTH_BYTES:
            raise InputError(f"{self.network.name} is too large for a board to describe")
        return len(packed).to_bytes(LENGTH_BYTES, "little") + packed

    @classmethod
    def load(cls, folder: Path) -> "Description":
        if folder.is_file():
            raise InputError(f"{folder} is a file: give the build's folder, {folder.parent}")
        if not (folder / ROM).is_file():
            raise InputError(f"{folder} holds no build: make one with `wormcast build -o {folder}`")
        return cls.from_rom((folder / ROM).read_bytes(), folder)

    @classmethod
    def from_rom(cls, rom: bytes, source: object) -> "Description":
        """The description that `source` gave, if this version would build the same hardware."""
        try:
            found = msgspec.json.decode(zlib.decompress(rom[LENGTH_BYTES:]), type=cls)
            if found.digest == _digest(found.hardware):
                return found
        except (zlib.error, msgspec.DecodeError, KeyError, InputError):
            pass
        raise InputError(f"{source} was built by another version of Wormcast: build it again")


def _digest(hardware: Hardware) -> str:
    config = hardware.config
    regions = [
        (region, rows.depth, rows.bits, isinstance(rows.layout, Layout) and [*fields(rows.layout)])
        for region, rows in register_map(config).items()
    ]
    wiring = hardware.kinds, sorted(hardware.slots.items())
    # A later version may have more options, and builds the same while they are off.
    chosen = {k: v for k, v in vars(config).items() if v != getattr(Config, k, ...)}
    facts = chosen, wiring, regions, [*fields(place_layout(config))]
    return blake2b(repr(facts).encode(), digest_size=8).hexdigest()
