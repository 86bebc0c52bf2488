"""What the flits of AXI4 carry. There is a plane for each of AR, W, R and B.

A write is one packet on the plane of W: its address, and then its data. All else is a packet of one
flit, so a subordinate may interleave its reads, and no link is held while it thinks.
"""

from dataclasses import dataclass

from amaranth.lib import data, stream

from wormcast_hdl.bus.axi import size_of

#: The planes, in the order of their numbers. Requests come first.
REQUEST_PLANES, RESPONSE_PLANES = ("ar", "w"), ("r", "b")
#: The signals of AR and AW that reach the subordinate as they are.
ATTRIBUTES = ("len", "size", "burst", "lock", "cache", "prot", "qos")


@dataclass(frozen=True)
class Cargo:
    """The widths that all interfaces of a network share."""

    width: int = 32
    #: The low bits of an address. A subordinate's window implies the others.
    offset_bits: int = 24
    #: Of the managers' own IDs, the widest.
    id_bits: int = 4
    #: Of a manager's number, and of any endpoint's.
    manager_bits: int = 1
    endpoint_bits: int = 1

    @property
    def request(self) -> data.StructLayout:
        """AR or AW. A request for a `hole` is in no window that its manager may reach."""
        # No transfer is wider than the bus, so a narrow bus does not need all three bits of SIZE.
        size = size_of(self.width).bit_length()
        attributes = dict(zip(ATTRIBUTES, (8, size, 2, 1, 4, 3, 4), strict=True))
        sender = {"id": self.id_bits, "manager": self.manager_bits}
        return data.StructLayout({"offset": self.offset_bits, **attributes, "hole": 1, **sender})

    def on(self, plane: str) -> data.Layout:
        """The data of a flit on one of the planes."""
        beat = data.StructLayout({"data": self.width, "strb": self.width // 8})
        response = {"id": self.id_bits, "resp": 2}
        return {
            "ar": self.request,
            "w": data.UnionLayout({"request": self.request, "beat": beat}),
            "r": data.StructLayout({"data": self.width, **response, "last": 1}),
            "b": data.StructLayout(response),
        }[plane]

    def flits(self, plane: str) -> stream.Signature:
        """Between an interface and a plane. A flit goes `to` an endpoint.

        Towards the plane, a flit may be changed or withdrawn in any cycle in which it is not taken.
        """
        fields = {"cargo": self.on(plane), "to": self.endpoint_bits, "last": 1}
        return stream.Signature(data.StructLayout(fields))
