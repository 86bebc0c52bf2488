"""The signals of AXI4, and the codes that they carry."""

from enum import IntEnum

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

#: The widest data that AXI4 has.
WIDEST = 1024
#: The bits of an address, on every port that reaches a memory.
ADDRESS_BITS = 32
#: The errors of BRESP and RRESP: the subordinate failed, or there is none at that address.
SLVERR, DECERR = 0b10, 0b11


class BurstType(IntEnum):
    """The values of AWBURST and ARBURST."""

    FIXED = 0
    INCR = 1
    WRAP = 2


def size_of(width: int) -> int:
    """AxSIZE of a beat that fills a bus of so many bits."""
    return (width // 8).bit_length() - 1


def axi_signature(width: int, id_bits: int = 1) -> wiring.Signature:
    """AXI4, as its manager sees it."""
    address = {"id": id_bits, "addr": ADDRESS_BITS, "len": 8, "size": 3, "burst": 2}
    address |= {"lock": 1, "cache": 4, "prot": 3, "qos": 4}
    return channels(
        {"aw": address, "w": {"data": width, "strb": width // 8, "last": 1}, "ar": address},
        {
            "b": {"id": id_bits, "resp": 2},
            "r": {"id": id_bits, "data": width, "resp": 2, "last": 1},
        },
    )


def channels(
    requests: dict[str, dict[str, int]], responses: dict[str, dict[str, int]]
) -> wiring.Signature:
    """Channels with payloads of these widths, each with its handshake, as a manager sees them."""
    members: dict[str, wiring.Member] = {}
    for group, forth, back in ((requests, Out, In), (responses, In, Out)):
        for channel, payload in group.items():
            members |= {channel + name: forth(width) for name, width in payload.items()}
            members |= {f"{channel}valid": forth(1), f"{channel}ready": back(1)}
    return wiring.Signature(members)
