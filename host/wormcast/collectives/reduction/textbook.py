"""The ring and recursive doubling, as MPI libraries have them, with estimates of their time."""

from collections import Counter
from collections.abc import Iterable, Iterator

from wormcast.collectives.base import Estimate
from wormcast.collectives.reduction.bounds import bound
from wormcast.planning.hamiltonian import hamiltonian_cycle
from wormcast.planning.pieces.booking import Booking, Partial, joined
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.spanning import latency_of
from wormcast.schedule.model import Schedule


def ring(problem: Problem) -> Schedule:
    """Each piece goes round a ring of the members, and gathers each one's share on the way.

    If all need the result, each starts a part of it, and the results go round once more.
    A part that is shorter than a stop would leave the links idle, so its result passes several
    members between stops.
    """
    booking = Booking(problem, problem.network.options.ports or 1)
    order = _ring_order(problem)
    count = len(order)
    if problem.to_all:
        pieces = problem.pieces[0].split(count)
        starts = [n * count // len(pieces) for n in range(len(pieces))]
    else:
        # A lone root starts its ring, so that it does not store two streams at once.
        pieces, place = problem.pieces, {member: n for n, member in enumerate(order)}
        starts = [place[piece.targets[0]] + (not _root_first(problem)) for piece in pieces]
    moving = [booking.own(order[at % count], p) for p, at in zip(pieces, starts, strict=True)]
    for turn in range(1, count + (not problem.to_all and _root_first(problem))):
        for n, (piece, start) in enumerate(zip(pieces, starts, strict=True)):
            member = order[(start + turn) % count]
            links = problem.path(moving[n].endpoint, member)
            if turn < count:
                moving[n] = booking.join(booking.own(member, piece), moving[n], links)
            else:
                moving[n] = booking.move(moving[n], member, links)
    if problem.to_all:
        _share_round(booking, order, list(zip(moving, pieces, strict=True)))
    for partial, piece in zip(moving, pieces, strict=True):
        booking.keep(partial, piece)
    return booking.schedule("ring", bound(problem, booking.ports))


def _share_round(booking: Booking, order: list[int], results: list[tuple[Partial, Piece]]) -> None:
    """Pass each result round the ring, to all but the member that made it."""
    problem, place = booking.problem, {member: n for n, member in enumerate(order)}
    reach = _reach(problem, results[0][1].flits)
    travelling = [(partial, piece, len(order) - 1) for partial, piece in results]
    for partial, piece, left in travelling:
        at, targets, links = place[partial.endpoint], [], []
        passed = {booking.routers[partial.endpoint]}
        for n in range(at, at + min(reach, left)):
            source, target = order[n % len(order)], order[(n + 1) % len(order)]
            path = problem.path(source, target)
            if not passed.isdisjoint(link.target for link in path):
                break
            passed.update(link.target for link in path)
            targets.append(target)
            links += path
        if targets:
            arrived = booking.send(partial, dict.fromkeys(targets), links)
            for each in arrived:
                booking.keep(each, piece)
            travelling.append((arrived[-1], piece, left - len(targets)))


def _reach(problem: Problem, part: int) -> int:
    """The members that a result passes between stops, so that the ring's links stay busy."""
    return -(-problem.stop // (part - 1)) if part > 1 else len(problem.members)


def ring_estimate(problem: Problem) -> Estimate:
    order, flits = _ring_order(problem), problem.flits
    count = len(order)
    pairs = list(zip(order, order[1:] + order[:1], strict=True))
    lap = sum(latency_of(problem.path(*pair)) + problem.stop for pair in pairs)
    load = flits * _crowding(problem, pairs)
    work = count + sum(len(problem.path(*pair)) for pair in pairs)
    if problem.to_all:
        part, parts = -(-flits // count), min(count, flits)
        busy, skipped = load * part * parts / flits, 1 - 1 / _reach(problem, part)
        cycles = max(lap, busy) + max(lap - skipped * count * problem.stop, busy)
        return Estimate(cycles, 2 * parts * work)
    return Estimate(max(lap + flits - 1, load * len(problem.pieces)), len(problem.pieces) * work)


def recursive_doubling(problem: Problem) -> Schedule:
    """In round k, members whose ranks differ in bit k swap what they have, and combine it.

    Those past the last power of two hand in their share first, and get the result last. A piece
    with one target goes only towards it: a binomial tree, or for many, recursive halving.
    """
    booking, members = Booking(problem, problem.ports), problem.members
    held = [{member: booking.own(member, piece) for member in members} for piece in problem.pieces]
    if not problem.to_all:
        for bit in range((len(members) - 1).bit_length()):
            for own, piece in zip(held, problem.pieces, strict=True):
                for a, b in _towards(members, piece.targets[0], 1 << bit):
                    own[b] = booking.join(own[b], own[a], problem.path(a, b))
        for own, piece in zip(held, problem.pieces, strict=True):
            booking.keep(own[piece.targets[0]], piece)
        return booking.schedule("recursive-doubling", bound(problem, booking.ports))

    own, (extra, rounds) = held[0], _butterfly(members)
    for a, b in extra:
        own[b] = booking.join(own[b], own[a], problem.path(a, b))
    for pairs in rounds:
        kept, arrived = dict(own), {}
        for a, b in pairs:
            targets = {b: 0, a: 0} if booking.pending(own[a]) else {b: 0}
            arrived[b], *mine = booking.send(own[a], targets, problem.path(a, b))
            kept[a] = mine[0] if mine else own[a]
        own |= {member: joined(kept[member], arrived[member]) for member in arrived}
    for a, b in extra:
        own[a] = booking.move(own[b], a, problem.path(b, a))
    for partial in own.values():
        booking.keep(partial, problem.pieces[0])
    return booking.schedule("recursive-doubling", bound(problem, booking.ports))


def doubling_estimate(problem: Problem) -> Estimate:
    members, flits = problem.members, problem.flits
    extra, rounds = _butterfly(members)
    if problem.to_all:
        rounds += [extra, [(b, a) for a, b in extra]]
    elif len(problem.pieces) == 1:
        root, bits = problem.pieces[0].targets[0], range((len(members) - 1).bit_length())
        rounds = [list(_towards(members, root, 1 << bit)) for bit in bits]
    else:
        rounds.insert(0, extra)
    total: float = problem.stop + flits - 1 if problem.op else 0
    pieces, work = len(problem.pieces), 0
    for pairs in filter(None, rounds):
        pieces = -(-pieces // 2)
        # A lane stores the endpoint's own combination too, and so holds up the arrival.
        stores = 1 if flits * pieces == 1 else 2 if problem.to_all else 1.5
        load = max(_crowding(problem, pairs), stores) * flits * pieces
        total += max(latency_of(problem.path(*pair)) for pair in pairs) + problem.stop + load - 1
        work += pieces * sum(1 + len(problem.path(*pair)) for pair in pairs)
    return Estimate(total, work)


def _root_first(problem: Problem) -> bool:
    return len(problem.pieces) == 1 < len(problem.members) and problem.flits > 1


def _ring_order(problem: Problem) -> list[int]:
    """The members along a cycle of neighbours if one is known, or else depth first."""
    network = problem.network
    order = dict.fromkeys(hamiltonian_cycle(network) or ())
    stack = [] if order else [network.endpoints[problem.members[0]]]

    def choices(router: int) -> int:
        return sum(link.target not in order for link in network.outgoing[router])

    while stack:
        if (router := stack.pop()) not in order:
            order[router] = None
            onward = [x.target for x in network.outgoing[router] if x.target not in order]
            # The neighbour with the fewest ways on goes first, lest it be left behind.
            stack += sorted(onward, key=choices if len(onward) < 9 else None)[::-1]
    place = {router: n for n, router in enumerate(order)}
    return sorted(problem.members, key=lambda member: place[network.endpoints[member]])


Pairs = list[tuple[int, int]]


def _butterfly(members: tuple[int, ...]) -> tuple[Pairs, list[Pairs]]:
    """Each member that is over a power of two with its stand-in, and who swaps in each round."""
    bits = len(members).bit_length() - 1
    over = 2 * (len(members) - (1 << bits))
    ranked = members[:over:2] + members[over:]
    rounds = [[(a, ranked[n ^ 1 << bit]) for n, a in enumerate(ranked)] for bit in range(bits)]
    return list(zip(members[1:over:2], members[:over:2], strict=True)), rounds


def _towards(members: tuple[int, ...], root: int, bit: int) -> Iterator[tuple[int, int]]:
    """The senders and receivers in one round of a binomial tree."""
    count, rank = len(members), members.index(root)

    def member(n: int) -> int:
        return members[n ^ rank if count.bit_count() == 1 else (n + rank) % count]

    return ((member(n), member(n - bit)) for n in range(bit, count, 2 * bit))


def _crowding(problem: Problem, pairs: Iterable[tuple[int, int]]) -> int:
    """The most paths that share a link."""
    return max(Counter(x for pair in pairs for x in problem.path(*pair)).values(), default=1)
