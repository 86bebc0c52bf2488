"""The area and clock rate of an exported design, in a harness that needs three pins."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

TOP = "wormcast_noc"


@dataclass(frozen=True)
class Family:
    synthesis: str
    placement: tuple[str, ...]
    #: What nextpnr calls LUTs, flip-flops and block RAMs. An iCE40's cell is both of the first two.
    cells: tuple[str, str | None, str]


ECP5 = Family(
    "synth_ecp5 -nowidelut",
    ("nextpnr-ecp5", "--25k", "--package", "CABGA381"),
    ("TRELLIS_COMB", "TRELLIS_FF", "DP16KD"),
)
ICE40 = Family(
    "synth_ice40",
    ("nextpnr-ice40", "--hx8k", "--package", "ct256"),
    ("ICESTORM_LC", None, "ICESTORM_RAM"),
)


@dataclass(frozen=True)
class Figures:
    luts: int
    flip_flops: int | None
    block_rams: int
    #: One for each seed.
    rates: tuple[float, ...]

    @property
    def mhz(self) -> float | None:
        return median(self.rates) if self.rates else None


def measure(verilog: Path, family: Family, seeds: int, looped: bool = False) -> Figures:
    """Place and route with seeds 1 to `seeds`, or only pack if there are none.

    Files are written beside `verilog`. `looped` joins each link `out<k>` to `in<k>`.
    """
    folder, name = verilog.parent, "looped" if looped else "open"
    text, inputs, outputs = _harness(verilog.read_text(), looped)
    (folder / f"{name}.v").write_text(text)
    # Both keep their boundaries, so that no logic of the one is lost in the other.
    script = (
        f"read_verilog {verilog.name} {name}.v; setattr -mod -set keep_hierarchy 1 {TOP} harness;"
        f" {family.synthesis} -top top -json {name}.json"
    )
    _run(folder, "yosys", "-q", "-l", f"{name}.log", "-p", script)
    reports = []
    for seed in range(1, max(seeds, 1) + 1):
        stem = f"{name}{seed}"
        files = "--json", f"{name}.json", "--report", f"{stem}.json", "--log", f"{stem}.log"
        goal = ("--freq", "200", "--timing-allow-fail") if seeds else ("--pack-only",)
        _run(folder, *family.placement, "--quiet", *files, *goal, "--seed", str(seed))
        reports.append(json.loads((folder / f"{stem}.json").read_text()))
    used = reports[0]["utilization"]
    luts, flip_flops, rams = (used[cell]["used"] if cell else None for cell in family.cells)
    rates = tuple(clock["achieved"] for report in reports for clock in report["fmax"].values())
    own = inputs + 2 * outputs
    if flip_flops is None:
        return Figures(luts - own, None, rams, rates)
    return Figures(luts - (outputs - 1), flip_flops - own, rams, rates)


def _harness(verilog: str, looped: bool) -> tuple[str, int, int]:
    """Inputs come from a shift register. Outputs are registered, then folded by XOR into another.

    Gives the text, and its bits each way.
    """
    top = re.search(rf"(?ms)^module {TOP}\(.*?^endmodule", verilog)[0]
    bits, wires, joints = {"input": 0, "output": 0}, [], [".clk(clk)"]
    for flow, high, port in re.findall(r"(?m)^ *(input|output) (?:\[(\d+):0\] )?(\w+);", top):
        width = int(high or 0) + 1
        if looped and (link := re.fullmatch(r"(?:in|out)(\d+_\w+)", port)):
            wires += [f"wire [{width - 1}:0] link{link[1]};"] * (flow == "output")
            joints.append(f".{port}(link{link[1]})")
        elif port != "clk":
            joints.append(f".{port}({flow}s[{bits[flow]} +: {width}])")
            bits[flow] += width
    inputs, outputs = bits.values()
    text = f"""
module harness(input clk, input first, output last,
               output reg [{inputs - 1}:0] inputs, input [{outputs - 1}:0] outputs);
  reg [{outputs - 1}:0] held, folded;
  always @(posedge clk) begin
    inputs <= {{inputs, first}};
    held <= outputs;
    folded <= held ^ (folded << 1);
  end
  assign last = folded[{outputs - 1}];
endmodule

module top(input clk, input first, output last);
  wire [{inputs - 1}:0] inputs;
  wire [{outputs - 1}:0] outputs;
  {" ".join(wires)}
  harness harness(clk, first, last, inputs, outputs);
  {TOP} measured({", ".join(joints)});
endmodule
"""
    return text, inputs, outputs


def _run(folder: Path, tool: str, *arguments: str) -> None:
    """Run a tool from the PATH, or else the slower one that pip installs."""
    path = shutil.which(tool) or Path(sys.executable).with_name(f"yowasp-{tool}")
    done = subprocess.run([path, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{tool} failed:\n{done.stderr[-2000:]}")
