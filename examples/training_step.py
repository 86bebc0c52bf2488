"""Data-parallel training on a 4x4 mesh: the nodes all-reduce fixed-point gradients on the RTL.

Each node has its own shard of a least-squares problem, and its own copy of the weights.
Run it with `python examples/training_step.py`.
"""

import numpy as np

import wormcast as wc

NODES, FEATURES, SAMPLES, STEPS = 16, 24, 32, 6
RATE = 0.7
#: Gradients travel as 32-bit integers with 16 bits after the point. Their sum is exact, so every
#: node gets the same bits, in whatever order the network adds them.
ONE = 1 << 16


def main() -> None:
    rng = np.random.default_rng(0)
    truth = rng.normal(size=FEATURES)
    x = rng.normal(size=(NODES, SAMPLES, FEATURES))
    y = x @ truth
    weights = np.zeros((NODES, FEATURES))
    schedule = wc.plan("mesh:4x4", wc.AllReduce(flits=FEATURES))

    for step in range(STEPS):
        error = np.einsum("nsf,nf->ns", x, weights) - y
        gradients = np.einsum("nsf,ns->nf", x, error) / SAMPLES
        fixed = np.round(gradients * ONE).astype(np.int32)

        result = wc.run(schedule, fixed)

        np.testing.assert_array_equal(result.data, np.tile(fixed.sum(axis=0), (NODES, 1)))
        mean = result.data / (ONE * NODES)
        np.testing.assert_allclose(mean[0], gradients.mean(axis=0), atol=1 / ONE)
        weights -= RATE * mean
        print(f"step {step}: loss {np.mean(error**2):8.4f}, {result.measured_cycles} cycles")

    np.testing.assert_allclose(weights, np.tile(truth, (NODES, 1)), atol=0.1)
    print(f"every node has the true weights, to within {np.abs(weights - truth).max():.3f}")


if __name__ == "__main__":
    main()
