"""Tests marked `verilator` are deselected where there is none, except in CI."""

import os

import pytest


def _lacks_verilator():
    from wormcast_sim.cocotb.simulators import SimulatorMissing, require

    try:
        require("verilator")
    except SimulatorMissing as error:
        return str(error)
    return None


def _excuse(config):
    if _EXCUSE not in config.stash:
        config.stash[_EXCUSE] = os.environ.get("CI") != "true" and _lacks_verilator()
    return config.stash[_EXCUSE]


_EXCUSE = pytest.StashKey()


def pytest_collection_modifyitems(config, items):
    marked = [item for item in items if item.get_closest_marker("verilator")]
    if marked and _excuse(config):
        config.hook.pytest_deselected(items=marked)
        items[:] = [item for item in items if not item.get_closest_marker("verilator")]


def pytest_terminal_summary(terminalreporter, config):
    # Under xdist only the workers collect, so this process cannot know if any test was marked.
    if (_EXCUSE in config.stash or config.pluginmanager.has_plugin("dsession")) and _excuse(config):
        terminalreporter.line(f"Verilator's tests were deselected: {_excuse(config)}", yellow=True)
