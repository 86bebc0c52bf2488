"""Small seeded networks with every feature that a planner must cope with."""

from random import Random

from wormcast.topology.draft import assemble


def random_network(seed, one_way=False):
    """Connected, with parallel links; by the seed, with latencies and uneven endpoints."""
    random = Random(seed)
    count = random.randint(2, 12)
    latencies = (1, 1, 2, 3) if seed % 2 else (1,)
    pairs = [random.sample(range(count), 2) for _ in range(random.randint(0, count))]
    if one_way:
        pairs += [(router, (router + 1) % count) for router in range(count)]
    else:
        pairs += [(random.randrange(router), router) for router in range(1, count)]
    links = [(a, b, random.choice(latencies)) for a, b in pairs]
    if not one_way:
        links += [(b, a, latency) for a, b, latency in links]
    endpoints = range(count)
    if seed % 4 > 1:
        endpoints = sorted(random.choices(endpoints, k=random.randint(2, 2 * count)))
    names = [str(number) for number in range(2 * count)]
    return assemble(f"random {seed}", names[:count], links, endpoints, names[: len(endpoints)])


def narrowed(network, random):
    """The network with about a third of its links narrow."""
    widths = {frozenset(x[:2]): random.choice([0, 0, 0, 0, 8, 12]) for x in network.links}
    links = [(*x[:2], x.latency, widths[frozenset(x[:2])]) for x in network.links]
    made = assemble(network.name, network.nodes, links, network.endpoints, network.endpoint_names)
    return made.with_options(ports=network.options.ports)
