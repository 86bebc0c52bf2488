"""Child processes that have a time limit, and never outlive this one."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]


class SimulatorError(Exception):
    """A build or a simulation failed, or passed its time limit."""


@contextmanager
def child(command: Command, log: Path, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command in the folder of its log. It and its own children end with the block.

    They join the process group of a guard, which kills that group when its pipe closes. So they
    end even if this process is killed.
    """
    script = "read line; kill -s KILL 0"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0
        ) as guard,
        subprocess.Popen(
            command,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=guard.pid,
            **options,
        ) as process,
    ):
        try:
            yield process
        finally:
            guard.communicate(b"\n")


def call(command: Command, log: Path, seconds: float, **options: Any) -> None:
    """Run a command to its end."""
    with child(command, log, **options) as process:
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise failure(f"{command[0]} was stopped after {seconds:g} s", log) from None
    if status:
        raise failure(f"{command[0]} ended with status {status}", log)


def failure(message: str, log: Path) -> SimulatorError:
    """An error that quotes the end of a log."""
    return SimulatorError("\n".join([message, *read_log(log).splitlines()[-20:]]))


def read_log(log: Path) -> str:
    return log.read_text(errors="replace")
