"""The size and the clock rate of the converters, for docs/axi.md. Arguments choose some."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rows import header, row
from wormcast.sizing.families import ECP5
from wormcast.sizing.placing import TOP, measure
from wormcast_hdl.adapters.downsizer import Downsizer
from wormcast_hdl.adapters.ids import IdNarrower
from wormcast_hdl.adapters.lite import ToLite
from wormcast_hdl.adapters.upsizer import Upsizer
from wormcast_hdl.adapters.wishbone import FromWishbone, ToWishbone
from wormcast_hdl.emit.verilog import component_verilog

CONVERTERS = {
    "AXI4 to AXI4-Lite": lambda: ToLite(32, 4),
    "Wishbone to AXI4-Lite": lambda: FromWishbone(32),
    "AXI4-Lite to Wishbone": lambda: ToWishbone(32),
    "32 bits to 64": lambda: Upsizer(32, 64, 4),
    "64 bits to 32": lambda: Downsizer(64, 32, 4),
    "6 ID bits to 1": lambda: IdNarrower(32, 6, 1),
}

if __name__ == "__main__":
    header("Converter", "LUTs", "Flip-flops", "MHz")
    for name in sys.argv[1:] or CONVERTERS:
        with TemporaryDirectory() as folder:
            source = Path(folder, f"{TOP}.v")
            source.write_text(component_verilog(CONVERTERS[name](), TOP))
            found = measure(source, ECP5, seeds=1)
        row(name, found.luts, found.flip_flops, f"{found.mhz:.0f}")
