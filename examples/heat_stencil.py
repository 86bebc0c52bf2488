"""Heat on a plate that a 3x2 mesh shares out: halo exchange and a convergence test on the RTL.

Each node holds one tile, and sees of the others only what the network brings it. Temperatures are
integers, so the result must equal that of the same sweeps over the whole plate in NumPy.
Run it with `python examples/heat_stencil.py`.
"""

import numpy as np

import wormcast as wc

COLUMNS, ROWS, TILE = 3, 2, 3
NODES = COLUMNS * ROWS
#: In thousandths of a degree: the top edge, the other edges, and a change that counts as none.
HOT, COLD, TOLERANCE = 100_000, 20_000, 2_500
#: The convergence test costs a collective of its own, so it is made only every few sweeps.
SWEEPS_PER_TEST = 4

INSIDE = np.s_[1:-1, 1:-1]
#: For each way to a neighbour: the edge that goes there, and the halo that it fills.
EDGES = {
    (1, 0): (np.s_[1:-1, -2], np.s_[1:-1, 0]),
    (-1, 0): (np.s_[1:-1, 1], np.s_[1:-1, -1]),
    (0, 1): (np.s_[-2, 1:-1], np.s_[0, 1:-1]),
    (0, -1): (np.s_[1, 1:-1], np.s_[-1, 1:-1]),
}
HALOS = [
    (x + COLUMNS * y, x + dx + COLUMNS * (y + dy), edge, halo)
    for y in range(ROWS)
    for x in range(COLUMNS)
    for (dx, dy), (edge, halo) in EDGES.items()
    if 0 <= x + dx < COLUMNS and 0 <= y + dy < ROWS
]


def sweep(cells: np.ndarray) -> int:
    """One Jacobi sweep inside a border. Gives the largest change."""
    new = (cells[:-2, 1:-1] + cells[2:, 1:-1] + cells[1:-1, :-2] + cells[1:-1, 2:]) // 4
    change = np.abs(new - cells[INSIDE]).max()
    cells[INSIDE] = new
    return int(change)


def tiles_of(plate: np.ndarray) -> np.ndarray:
    """Each node's tile, with a halo of one cell."""
    windows = np.lib.stride_tricks.sliding_window_view(plate, (TILE + 2, TILE + 2))
    return windows[::TILE, ::TILE].reshape(NODES, TILE + 2, TILE + 2).copy()


def exchange_halos(schedule: wc.Schedule, tiles: np.ndarray) -> int:
    """A node's row has the blocks that it sends, or receives, in the order of the flows."""
    sent = np.zeros(schedule.task.shape(schedule.network), np.uint32)
    for node in range(NODES):
        edges = np.concatenate([tiles[node][edge] for a, _, edge, _ in HALOS if a == node])
        sent[node, : len(edges)] = edges
    result = wc.run(schedule, sent)
    received = [iter(row.reshape(-1, TILE)) for row in result.data]
    for _, node, _, halo in HALOS:
        tiles[node][halo] = next(received[node])
    return result.measured_cycles


def main() -> None:
    network = wc.network(f"mesh:{COLUMNS}x{ROWS}")
    halos = wc.plan(network, wc.Flows(flows=[wc.Flow(a, b, TILE) for a, b, _, _ in HALOS]))
    largest = wc.plan(network, wc.AllReduce(op="max"))

    plate = np.full((ROWS * TILE + 2, COLUMNS * TILE + 2), COLD)
    plate[0] = HOT
    tiles = tiles_of(plate)
    sweeps, cycles, settled = 0, 0, False
    while not settled:
        for _ in range(SWEEPS_PER_TEST):
            changes = [sweep(tile) for tile in tiles]
            cycles += exchange_halos(halos, tiles)
            expected = sweep(plate)
            sweeps += 1
        test = wc.run(largest, np.array(changes))
        cycles += test.measured_cycles
        np.testing.assert_array_equal(test.data, expected)
        settled = (test.data < TOLERANCE).all()
        print(f"sweep {sweeps:2}: the largest change is {test.data[0, 0] / 1000:.3f} degrees")

    np.testing.assert_array_equal(tiles[:, 1:-1, 1:-1], tiles_of(plate)[:, 1:-1, 1:-1])
    print(f"settled, and equal to NumPy's plate, with {cycles} cycles of communication")


if __name__ == "__main__":
    main()
