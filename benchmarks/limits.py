"""CPU time and peak memory of commands just past each limit, and just below it.

Run `python benchmarks/limits.py [WORD...]`, for the commands that hold one of the words, or for
all. It prints the figures in docs/limits.md.
"""

import os
import re
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

SECONDS, BYTES = 120, 8 * 2**30

#: The start of a file, a node, a link, and the end.
FORMATS = {
    "toml": ("links = [\n", "", "[{}, {}],\n", "]"),
    "dot": ("graph {\n", "", "{} -- {};\n", "}"),
    "gml": ("graph [\n", "node [ id {} ]\n", "edge [ source {} target {} ]\n", "]"),
    "graphml": (
        '<graphml><graph edgedefault="undirected">\n',
        '<node id="{}"/>\n',
        '<edge source="{}" target="{}"/>\n',
        "</graph></graphml>",
    ),
    "anynet": ("", "router {0} node {0}\n", "router {} router {}\n", ""),
    "edges": ("", "", "{} {}\n", ""),
    "csv": ("source,target\n", "", "{},{}\n", ""),
}

#: A file named `65536x2.dot` is a ring of 65,536 nodes, each joined to the next 2.
PAST = [
    *(f"show {size}.{kind}" for size in ("500000x2", "65536x17") for kind in FORMATS),
    *(f"show 150000x2.{kind}" for kind in FORMATS),
    *(f"show 450000x2.{kind}" for kind in ("toml", "dot")),
    "show product.dot",
    "plan mesh:256x256 flows --flows 65536x17.csv",
    "run hypercube:16 poll",
    "sweep hypercube:16",
    "verilog mesh:181x181 -o out",
    "verilog circulant:4096x1x64 -o out",
    "verilog mesh:64x64 --load-groups 4096 -o out",
    "run mesh:64x64 poll --width 4096 --vcs 64",
    "check complete:1025 --vcs 32",
    "check torus:256x256 --matrices",
    "plan line:1024 alltoall",
    "plan line:65536 gather",
    "plan mesh:32x32 periodic --steps 65535",
]
BELOW = [
    *(f"show 65536x2.{kind}" for kind in FORMATS),
    *(f"show 65536x16.{kind}" for kind in ("toml", "edges")),
    "show hypercube:16",
    "show torus:256x256 --fail-nodes 5",
    "show mesh:128x128 -o picture.svg",
    "check torus:256x256",
    "check mesh:45x45 --matrices",
    "check circulant:2048x1x32",
    "check circulant:8192x1x64",
    "check circulant:65536x1x256",
    "plan mesh:256x256 multicast",
    "plan mesh:256x256 allreduce",
    "plan mesh:256x256 poll",
    "plan mesh:256x256 gather",
    "plan mesh:32x32 allgather -o saved.json",
    "check saved.json",
    "run line:2 multicast --flits 1048576",
    "run mesh:181x181 multicast",
    "verilog mesh:64x64 -o out",
]


def write(path: Path) -> None:
    """Make a file that a command names, if it is one of those above."""
    if path.name == "product.dot":
        sides = (" ".join(f"{side}{n}" for n in range(30_000)) for side in "ab")
        path.write_text("graph {{ {{{}}} -- {{{}}} }}".format(*sides))
    elif size := re.fullmatch(r"(\d+)x(\d+)", path.stem):
        with path.open("w") as file:
            file.writelines(ring(int(size[1]), int(size[2]), *FORMATS[path.suffix[1:]]))


def ring(count: int, jumps: int, start: str, node: str, link: str, end: str) -> Iterator[str]:
    yield start
    yield from map(node.format, range(count))
    yield from (link.format(n, (n + 1 + j) % count) for n in range(count) for j in range(jumps))
    yield end


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def measure(command: str, folder: Path, expected: int) -> str:
    for word in command.split():
        if Path(word).suffix and not (folder / word).exists():
            write(folder / word)
    line = [sys.executable, "-m", "wormcast", *command.split()]
    with (folder / "errors").open("w+") as errors:
        child = subprocess.Popen(
            line, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=cap
        )
        _, status, used = os.wait4(child.pid, 0)
        errors.seek(0)
        message = errors.read().strip().rpartition("\n")[2]
    row = f"| `{command}` | {used.ru_utime + used.ru_stime:.1f} | {used.ru_maxrss >> 10} |"
    status = os.waitstatus_to_exitcode(status)
    as_expected = status == expected and (not expected or "limit" in message)
    return row if as_expected else f"{row} exit status {status}: {message}"


def main() -> None:
    with TemporaryDirectory() as folder:
        for commands, expected in (PAST, 2), (BELOW, 0):
            for command in commands:
                if any(word in command for word in sys.argv[1:] or [""]):
                    print(measure(command, Path(folder), expected), flush=True)


if __name__ == "__main__":
    main()
