"""Time whole commands, from the start of Python to its exit, on small and large inputs.

Run `python benchmarks/commands.py [WORD...]`, for the commands that hold one of the words, or for
all. It prints the tables in docs/performance.md. Each command starts with an empty cache.
"""

import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EVERYDAY = [
    "--help",
    "show torus:7x9x5",
    "check torus:64x64",
    "route pancake:6 0 719",
    "plan mesh:13x7 alltoall",
    "run mesh:8x8 poll",
    "run hypercube:8 poll",
    "run mesh:5x7 allreduce --flits 1000",
    "run mesh:8x8 allreduce --flits 2560",
    "run mesh:16x16 alltoall",
    "run mesh:64x64 multicast",
    "compare ccc:3 multicast --flits 16",
    "sweep torus:5x7 --traffic tornado --jobs 1",
    "verilog mesh:16x16 -o out",
]
MUCH_DATA = [
    "plan mesh:16x16 allreduce --flits 1048576",
    "plan mesh:16x16 allgather --flits 1048576",
    "plan mesh:16x16 broadcast --flits 1048576",
    "plan mesh:16x16 reducescatter --flits 4096",
    "plan mesh:16x16 alltoall --flits 4096",
    "run mesh:8x8 allreduce --width 512 --flits 4096",
    "run mesh:8x8 alltoall --width 512 --flits 64",
    "run mesh:8x8 allgather --flits 16384",
    "run mesh:8x8 allgather --width 512 --flits 4096",
]
MANY_HOPS = [
    "plan mesh:32x32 alltoall",
    "plan mesh:64x64 permute",
    "plan mesh:128x128 permute",
    "plan mesh:128x128 permute --fail-links 8256:8257",
    "plan mesh:256x256 flows --flows random.csv",
    "plan mesh:256x256 flows --flows random.csv --fail-links 32896:32897",
    "route mesh:256x256 0 65535 --fail-links 32896:32897",
]
#: These are run a second time, with their tiles in the cache.
WIDE = [
    "run complete:24 allgather",
    "run crossbar:64 poll",
    "run hub.edges poll",
    "run crossbar:181 poll",
]


def write_inputs(folder: Path) -> None:
    """A hub with 60 leaves, and 8,192 flows between random nodes."""
    (folder / "hub.edges").write_text("".join(f"hub {leaf}\n" for leaf in range(60)))
    rng = random.Random(1)
    pairs = (rng.sample(range(65_536), 2) for _ in range(8_192))
    (folder / "random.csv").write_text("".join(f"{a},{b}\n" for a, b in pairs))


def measure(command: str, folder: Path) -> str:
    """Its CPU seconds and its peak megabytes, as two cells."""
    line = [sys.executable, "-m", "wormcast", *command.split()]
    settings = os.environ | {"WORMCAST_CACHE": str(folder / "cache")}
    child = subprocess.Popen(line, cwd=folder, env=settings, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0, command
    return f"{used.ru_utime + used.ru_stime:.1f} | {used.ru_maxrss >> 10:,}"


def main() -> None:
    for commands, times in (EVERYDAY, 1), (MUCH_DATA, 1), (MANY_HOPS, 1), (WIDE, 2):
        for command in commands:
            if any(word in command for word in sys.argv[1:] or [""]):
                with TemporaryDirectory() as name:
                    write_inputs(folder := Path(name))
                    cells = " | ".join(measure(command, folder) for _ in range(times))
                print(f"| `{command}` | {cells} |", flush=True)
        print()


if __name__ == "__main__":
    main()
