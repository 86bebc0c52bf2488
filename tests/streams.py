"""Drives the stream ports of a whole network on the engine, and checks what comes out."""

import random
from collections import defaultdict, deque

import numpy as np

import wormcast as wc
from wormcast.devices import simulate
from wormcast.hardware import build


def streams_of(spec, **options):
    return Streams(build(wc.network(spec, **options), counters=True))


class Streams:
    """Each word is a serial number, so a lost, doubled or misplaced flit shows."""

    def __init__(self, hardware):
        self.hardware, self.device = hardware, simulate("engine", hardware)
        self.device.load_routes()
        self.cycle, self._serial = 0, 0
        self.waiting = defaultdict(deque)
        self.expected = defaultdict(deque)
        #: For each endpoint: (cycle, sender, word, last)
        self.received = defaultdict(list)
        self._offered = set()

    def send(self, source, dest, flits=1, arrives_at=None):
        words = list(range(self._serial, self._serial + flits))
        self._serial += flits
        self.waiting[source] += [(word, dest, word == words[-1]) for word in words]
        for target in [dest] if arrives_at is None else arrives_at:
            self.expected[source, dest, target].append(words)

    def saturate(self, rng, packets, longest, pairs=None):
        """Random packets from every endpoint that has a route to any."""
        network = self.hardware.network
        if pairs is None:
            cut = set(self.device.routing.unreachable())
            pairs = [(a, b) for a in network.live for b in network.live if (a, b) not in cut]
        targets = defaultdict(list)
        for source, dest in pairs:
            targets[source].append(dest)
        for source, dests in targets.items():
            for _ in range(packets):
                self.send(source, rng.choice(dests), rng.randint(1, longest))

    def drain(self, stalls=0.0, seed=0, patience=200):
        """Run until all has arrived. False if nothing moves for `patience` cycles."""
        rng, quiet = random.Random(seed), 0
        owed = sum(len(words) for packets in self.expected.values() for words in packets)
        while sum(map(len, self.received.values())) < owed or any(self.waiting.values()):
            quiet = 0 if self._step(rng, stalls) else quiet + 1
            if quiet > patience:
                return False
        for _ in range(8):
            self._step(rng, 0)
        return True

    def check(self, ordered=True):
        """Every packet arrived once, whole, from its sender, and in order for each TDEST."""
        expected = {key: deque(packets) for key, packets in self.expected.items()}
        keys = {(t, p[0]): (s, d, t) for (s, d, t), packets in expected.items() for p in packets}
        for target, flits in self.received.items():
            packet = []
            for _, sender, word, last in flits:
                packet.append(word)
                key = keys[target, packet[0]]
                assert sender == key[0]
                if last:
                    assert packet == expected[key][0] or not ordered
                    expected[key].remove(packet)
                    packet = []
            assert not packet
        assert not any(expected.values())

    def _step(self, rng, stalls):
        engine, config, seats = self.device.engine, self.hardware.config, self.hardware.seats
        moved = False
        for seat in range(config.seats):
            here = [(e, router) for e, (router, s) in enumerate(seats) if s == seat]
            s, m = (f"{side}{config.port(seat, 0)}__" for side in "sm")
            drive = np.zeros((5, engine.tiles), np.uint64)
            for endpoint, router in here:
                if self.waiting[endpoint] and rng.random() >= stalls:
                    self._offered.add(endpoint)
                if endpoint in self._offered:
                    drive[:4, router] = (*self.waiting[endpoint][0], 1)
                drive[4, router] = rng.random() >= stalls
            names = s + "tdata", s + "tdest", s + "tlast", s + "tvalid", m + "tready"
            for name, values in zip(names, drive, strict=True):
                engine.set(name, values)
            names = s + "tready", m + "tvalid", m + "tid", m + "tdata", m + "tlast"
            ready, valid, *flit = (engine.get(name).tolist() for name in names)
            for endpoint, router in here:
                if endpoint in self._offered and ready[router]:
                    self.waiting[endpoint].popleft()
                    self._offered.remove(endpoint)
                    moved = True
                if valid[router] and drive[4, router]:
                    self.received[endpoint].append((self.cycle, *(part[router] for part in flit)))
                    moved = True
        engine.step()
        self.cycle += 1
        return moved
