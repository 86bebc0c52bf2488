"""Time whole commands, from the start of Python to its exit, on small and large inputs.

Run `python benchmarks/commands.py`. It prints the table in docs/performance.md.
"""

import os
import subprocess
import sys
import tempfile

COMMANDS = [
    "--help",
    "show torus:7x9x5",
    "check torus:64x64",
    "route pancake:6 0 719",
    "plan mesh:13x7 alltoall",
    "run mesh:8x8 poll",
    "run hypercube:8 poll",
    "run mesh:5x7 allreduce --flits 1000",
    "run complete:24 allgather",
    "run mesh:3x5 scatter --flits 500 --width 512",
    "compare ccc:3 multicast --flits 16",
    "sweep torus:5x7 --traffic tornado --jobs 1",
    "verilog mesh:16x16 -o out",
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            line = [sys.executable, "-m", "wormcast", *command.split()]
            child = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(child.pid, 0)
            assert status == 0, command
            seconds, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss >> 10
            print(f"| `{command}` | {seconds:.2f} | {megabytes} |", flush=True)


if __name__ == "__main__":
    main()
