"""Bus models, a monitor, a scoreboard and a runner for cocotb tests of an exported network."""

from wormcast_sim.cocotb.bench import Bench
from wormcast_sim.cocotb.packet import Beat, Fault, Packet
from wormcast_sim.cocotb.protocol import Handshake
from wormcast_sim.cocotb.runner import run_tests, settings
from wormcast_sim.cocotb.scoreboard import Scoreboard
from wormcast_sim.cocotb.traffic import random_traffic, replay
from wormcast_sim.process import SimulatorError

__all__ = [
    "Beat",
    "Bench",
    "Fault",
    "Handshake",
    "Packet",
    "Scoreboard",
    "SimulatorError",
    "random_traffic",
    "replay",
    "run_tests",
    "settings",
]
