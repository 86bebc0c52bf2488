"""The register map as a C header, with the functions that load and run an image."""

from collections.abc import Iterator

from amaranth.lib import data

from wormcast.hardware import Hardware
from wormcast_hdl.axil import row_shift, words_in
from wormcast_hdl.codec import fields
from wormcast_hdl.control import CONTROL, cfg_layout, key_of
from wormcast_hdl.core import STATUS, memory_base, memory_layout
from wormcast_hdl.registers import register_map

# `@` stands for the top module's name, and `$` for the same in capitals.
_BEGINNING = """\
// The registers of @, which @.md describes. Addresses are in bytes, from a port's base.
#ifndef $_H
#define $_H

#include <stddef.h>
#include <stdint.h>

// Define both first if the ports are not plain memory to your processor.
#ifndef $_WRITE
#define $_WRITE(base, address, value) (*(volatile uint32_t *)((base) + (address)) = (value))
#define $_READ(base, address) (*(volatile uint32_t *)((base) + (address)))
#endif
"""

_LOADING = """
typedef struct { uint32_t address, value; } @_write;
// So many words of a node's input or result, from offset on, lie from address on in its memory.
typedef struct { uint32_t node, offset, address, words; } @_place;
typedef struct {
  uint32_t tag;
  const @_write *load; size_t load_rows;
  const @_place *inputs; size_t inputs_rows;
  const @_place *outputs; size_t outputs_rows;
} @_image;

enum { $_LOADED, $_OTHER_HARDWARE, $_BUSY };

// Load a schedule or groups through cfg_axil. A schedule takes away every node's memory.
static inline int @_load(uintptr_t cfg, const @_image *image) {
  uint32_t control = $_READ(cfg, $_CONTROL);
  if (control >> $_CONTROL_KEY_LSB != $_KEY) return $_OTHER_HARDWARE;
  if (image->tag && control >> $_CONTROL_BUSY_LSB & 1) return $_BUSY;
  for (size_t i = 0; i < image->load_rows; i++)
    $_WRITE(cfg, image->load[i].address, image->load[i].value);
  return $_LOADED;
}
"""

_RUNNING = """
// Below, port is the base of the node's own s<node>_axil. A word of data is
// $_PARTS uint32_t, lowest first.

// Wait until this schedule is loaded and the node is done: its memory is then yours.
static inline void @_wait(uintptr_t port, const @_image *image) {
  uint32_t status;
  do status = $_READ(port, $_STATUS);
  while (!(status >> $_STATUS_GO_LSB & 1) || status >> $_STATUS_TAG_LSB != image->tag);
}

// Copy the node's input to every lane that needs it.
static inline void @_put(uintptr_t port, uint32_t node, const @_image *image,
    const uint32_t *input) {
  for (size_t i = 0; i < image->inputs_rows; i++) {
    @_place at = image->inputs[i];
    for (uint32_t k = 0; at.node == node && k < at.words * $_PARTS; k++)
      $_WRITE(port, $_MEMORY(at.address + k / $_PARTS, k % $_PARTS),
          input[at.offset * $_PARTS + k]);
  }
}

// The collective begins when every member has started.
static inline void @_start(uintptr_t port) {
  $_WRITE(port, $_STATUS, 1u << $_STATUS_GO_LSB);
}

// Gather the node's result. A word that the collective does not give is left as it is.
static inline void @_get(uintptr_t port, uint32_t node, const @_image *image,
    uint32_t *result) {
  for (size_t i = 0; i < image->outputs_rows; i++) {
    @_place at = image->outputs[i];
    for (uint32_t k = 0; at.node == node && k < at.words * $_PARTS; k++)
      result[at.offset * $_PARTS + k] =
          $_READ(port, $_MEMORY(at.address + k / $_PARTS, k % $_PARTS));
  }
}
"""


def leaf_fields(layout: data.Layout | int) -> list[tuple[str, int, int]]:
    """The dotted name, lowest bit and width of each field that holds something, and no others."""
    found = list(fields(layout)) if isinstance(layout, data.Layout) else []
    parents = {name.rpartition(".")[0] for name, _, _ in found}
    return [each for each in found if each[2] and each[0] not in (*parents, "_")]


def header(hardware: Hardware, name: str) -> str:
    text = _BEGINNING + "\n".join(_definitions(hardware)) + "\n" + _LOADING
    text += _RUNNING * bool(hardware.config.sequencer) + "\n#endif\n"
    return text.replace("@", name).replace("$", name.upper())


def _definitions(hardware: Hardware) -> Iterator[str]:
    config, address = hardware.config, cfg_layout(hardware.config)
    yield f"\n#define $_KEY {key_of(hardware.params):#x}u"
    yield f"#define $_NODES {config.endpoints}u\n#define $_TILES {config.routers}u"
    yield "\n// A router's ports: its links first, and then the lanes of each endpoint's seat."
    yield f"#define $_PORT(seat, lane) ({config.slots}u + (seat) * {config.lanes}u + (lane))"
    yield "\n// On cfg_axil. A row of several words is written lowest first."
    yield "#define $_CONTROL 0u"
    yield from _fields("CONTROL", CONTROL)
    parts = ("tile", "region", "port", "row")
    shifted = (f"(uint32_t)({part}) << {address[part].offset}" for part in parts)
    terms = " | ".join([f"{1 << address['rows'].offset:#x}u", *shifted])
    yield f"#define $_ROW({', '.join(parts)}) \\\n  ({terms})"
    for region, rows in sorted(register_map(config).items()):
        yield f"\n// {rows.meaning} ({rows.access})"
        yield f"#define $_{region.name} {region.value}u"
        yield f"#define $_{region.name}_ROWS {rows.depth}u"
        yield f"#define $_{region.name}_ROW_WORDS {words_in(rows.bits)}u"
        yield from _fields(region.name, rows.layout)
    if config.sequencer:
        yield "\n// On each node's s<node>_axil."
        yield "#define $_STATUS 0u"
        yield from _fields("STATUS", STATUS)
        yield from _fields("ADDRESS", memory_layout(config))
        yield f"#define $_PARTS {words_in(config.width)}u"
        base, stride = memory_base(config), 1 << row_shift(config.width)
        yield f"#define $_MEMORY(address, part) ({base:#x}u + (address) * {stride}u + (part) * 4u)"


def _fields(register: str, layout: data.Layout | int) -> Iterator[str]:
    for name, lowest, bits in leaf_fields(layout):
        macro = f"$_{register}_{name.replace('.', '_').upper()}"
        yield f"#define {macro}_LSB {lowest}u\n#define {macro}_BITS {bits}u"
