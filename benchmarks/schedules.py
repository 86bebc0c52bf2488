"""What the benchmarks of collectives share."""

import wormcast as wc


def steps(schedule):
    """Its steps, with the bound in brackets where that is lower."""
    over = schedule.steps > schedule.bound_steps
    return f"{schedule.steps:,}" + f" ({schedule.bound_steps:,})" * over


def cycles(schedule):
    """The cycles that the RTL counts. The data must be right, and the cycles as predicted."""
    result = wc.run(schedule)
    assert not result.problems, result.problems
    return f"{result.measured_cycles:,}"


def largest_part(network):
    """The endpoints of the network's largest connected part."""
    part = max(network.parts, key=len)
    return [endpoint for endpoint in network.live if network.endpoints[endpoint] in part]
