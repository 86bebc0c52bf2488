"""A simulator in a child process, whose `server` answers calls over a socket pair."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory
from typing import Any

from wormcast_sim.cocotb import simulators
from wormcast_sim.process import child, failure

#: The variable that names the server's file descriptor.
LINE = "WORMCAST_LINE"
#: What the server says each second in which it makes progress.
BUSY = "busy"
#: A simulator that is silent for so many seconds has hung.
PATIENCE = 600.0


@contextmanager
def serving(
    simulator: str, verilog: str, top: str, vcd: Path | None = None
) -> Iterator[Callable[..., Any]]:
    """Simulate a network, and give a function that calls a method of `server.Server` by name."""
    command = simulators.build(simulator, [(top, verilog.encode())], top, trace=vcd is not None)
    ours, theirs = Pipe()
    more = {LINE: str(theirs.fileno()), "COCOTB_REWRITE_ASSERTION_FILES": ""}
    with ours, theirs, TemporaryDirectory(prefix="wormcast-") as folder:
        log = Path(folder) / "log"
        env = simulators.environment(simulator, top, f"{__package__}.server", **more)
        with child(command, log, env=env, pass_fds=[theirs.fileno()]) as process:
            theirs.close()
            answered = True

            def ask(method: str, *arguments: Any) -> Any:
                nonlocal answered
                if not answered:
                    raise failure(f"{simulator} did not finish an earlier call", log)
                answered = False
                try:
                    ours.send((method, arguments))
                    while ours.poll(PATIENCE):
                        if (answer := ours.recv()) != BUSY:
                            answered = True
                            return answer
                except (EOFError, ConnectionError):
                    raise failure(f"{simulator} ended early", log) from None
                process.kill()
                raise failure(f"{simulator} hung: no cycle passed in {PATIENCE:g} s", log)

            ask("power_up", _inputs(verilog, top))
            yield ask
            if vcd:
                # Only a simulator that ends by itself writes the last of its waveform.
                with suppress(ConnectionError, TimeoutExpired):
                    ours.send(None)
                    process.wait(PATIENCE * answered)
                simulators.keep_waveform(log.parent, vcd)


def _inputs(verilog: str, top: str) -> list[str]:
    """The inputs of the top module, other than its clock."""
    module = verilog.partition(f"module {top}(")[2].partition("endmodule")[0]
    return [name for name in re.findall(r"(?m)^ *input .*?(\w+);", module) if name != "clk"]
