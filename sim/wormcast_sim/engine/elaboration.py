"""From a component to a `Netlist`. This and `netlist` are all that use Amaranth's private parts.

Amaranth's own emitter makes the cells. The passes before it, which check and name a design for a
Verilog writer, take longer than it does, and are left out unless names are wanted.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from types import SimpleNamespace
from typing import Any

from amaranth.hdl import ClockDomain, ClockSignal, Const, Fragment, ResetSignal, Signal, Value
from amaranth.hdl import _ast as ast
from amaranth.hdl import _ir as ir
from amaranth.hdl import _nir as nir
from amaranth.lib.wiring import In

from .netlist import RESET, EngineError, Netlist, PartCopy, read_cells

#: The outputs of copies are nets from here on, beyond those of any cell.
_COPIED = 1 << 48

_Paths = list[tuple[tuple[str | int, ...], bool]]


def elaborate(component: Any, probes: bool = False, copies: bool = False) -> Netlist:
    """With `probes`, named inner registers become outputs too, such as `router.allow`.

    With `copies`, equal `Repeated` parts share one netlist, and are not flattened into this one.
    """
    netlist, platform = Netlist(), _Copier() if copies and not probes else None
    top = Fragment.get(component, platform)
    inputs, outputs = _ports(component, _paths(component))
    netlist.signed = {name for name, each in (inputs | outputs).items() if each.shape().signed}
    netlist.inits = {name: Const(each.init, len(each)).value for name, each in inputs.items()}
    if "sync" not in top.domains:
        top.add_domains(ClockDomain("sync"))
    top._propagate_domains_down()
    sync = top.domains["sync"]
    inputs[RESET], netlist.inits[RESET] = Signal() if sync.rst is None else sync.rst, 0
    ports = [(name, each, ir.PortDirection.Input) for name, each in inputs.items()]
    ports += [(name, each, ir.PortDirection.Output) for name, each in outputs.items()]
    ports.append(("$clock", sync.clk, ir.PortDirection.Input))

    emitter = _Emitter(top, ports)
    parts = platform.parts if platform else {}
    fresh = _COPIED
    for _, _, made in parts.values():
        for signal in made.values():
            nets = _nets(map(nir.Net, range(fresh, fresh := fresh + len(signal))))
            emitter.netlist.signals[signal] = nets
    emitter.emit_fragment(top, None)
    nets_of = emitter.resolved()

    netlist.inputs = {name: nets_of(signal) for name, signal in inputs.items()}
    netlist.outputs = {name: nets_of(signal) for name, signal in outputs.items()}
    for fragment, (shared, given, made) in parts.items():
        ins, outs = ({name: nets_of(each) for name, each in x.items()} for x in (given, made))
        ins[RESET] = netlist.inputs[RESET]
        netlist.copies.append(PartCopy(emitter.paths[fragment], shared, ins, outs))
    netlist.ops = list(read_cells(emitter.netlist, nets_of(sync.clk)[0], netlist))
    if probes:
        stored = {net for register in netlist.registers for net in register.out}
        for info in top.prepare(ports, propagate_domains=False).fragments.values():
            for signal, name in info.signal_names.items():
                if (nets := nets_of(signal)) and stored.issuperset(nets):
                    netlist.outputs.setdefault(".".join([*info.name[1:], name]), nets)
    return netlist


def _paths(component: Any) -> _Paths:
    """The path of each port of a component, and whether it is an input."""
    return [(path, member.flow == In) for path, member, _ in component.signature.flatten(component)]


def _ports(component: Any, paths: _Paths) -> tuple[dict[str, Any], dict[str, Any]]:
    """A component's inputs and its outputs, by their names."""
    inputs, outputs = dict[str, Any](), dict[str, Any]()
    for path, is_input in paths:
        port = component
        for step in path:
            port = port[step] if isinstance(step, int) else getattr(port, step)
        (inputs if is_input else outputs)["__".join(map(str, path))] = Value.cast(port)
    return inputs, outputs


class _Copier:
    """A platform on which each kind of `Repeated` part is worked out once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Netlist, _Paths]] = {}
        #: For the empty fragment that stands for each part: its netlist, inputs and outputs.
        self.parts: dict[Fragment, tuple[Netlist, dict[str, Any], dict[str, Any]]] = {}

    def get_repeated(self, repeated: Any) -> Fragment:
        component = repeated.component
        if repeated.key not in self._known:
            self._known[repeated.key] = elaborate(component), _paths(component)
        netlist, paths = self._known[repeated.key]
        self.parts[fragment := Fragment()] = netlist, *_ports(component, paths)
        return fragment


class _Emitter(ir.NetlistEmitter):  # type: ignore[misc]
    """A signal that is only another name for a value gets no nets of its own."""

    def __init__(self, top: Fragment, ports: list[Any]) -> None:
        #: Each fragment's place in the hierarchy, and how many statements assign to each signal.
        self.paths: dict[Fragment, str] = {}
        self._assigned = Counter[int]()
        self._sync, fragments = top.domains["sync"], {}
        for path, fragment in _walk(top, ("top",)):
            self.paths[fragment] = ".".join(path[1:])
            fragments[fragment] = SimpleNamespace(name=path, signal_names={}, io_port_names={})
            memory = getattr(fragment, "_read_ports", []) + getattr(fragment, "_write_ports", [])
            for domain in {*fragment.statements, *(port._domain for port in memory)} - {"comb"}:
                self._domain(domain)
            for statements in fragment.statements.values():
                self._count(statements)
        super().__init__(_Cells(), SimpleNamespace(ports=ports, fragments=fragments))
        for _, signal, direction in ports:
            if direction is ir.PortDirection.Input:
                self.emit_signal(signal)

    def emit_stmt(self, module: int, fragment: Any, domain: str, statement: Any, cond: Any) -> None:
        if cond == 1 and domain == "comb" and type(statement) is ast.Assign:
            target, signals = statement.lhs, self.netlist.signals
            if type(target) is Signal and self._assigned[target.duid] == 1:
                nets = self.emit_rhs(module, statement.rhs)[0]
                if len(nets) == len(target) and target not in signals:
                    signals[target] = nets
                    return
        super().emit_stmt(module, fragment, domain, statement, cond)

    def emit_rhs(self, module: int, value: Any) -> Any:
        kind = type(value)
        if kind is ast.Slice:
            nets = self.emit_rhs(module, value.value)[0]
            return _nets(tuple.__getitem__(nets, slice(value.start, value.stop))), False
        if kind is ast.Concat and id(value) not in self.rhs_cache:
            nets = _nets([net for x in value.parts for net in self.emit_rhs(module, x)[0]])
            self.rhs_cache[id(value)] = nets, False, value
        if kind is ClockSignal:
            value = self._domain(value.domain).clk
        elif kind is ResetSignal:
            reset = self._domain(value.domain).rst
            value = Const(0) if reset is None else reset
        return super().emit_rhs(module, value)

    def extend(self, value: Any, signed: bool, width: int) -> Any:
        return value if len(value) >= width else super().extend(value, signed, width)

    def emit_signal_fields(self) -> None:
        """Only a waveform from Verilog needs these."""

    def emit_undriven(self) -> None:
        drivers = self.netlist.connections
        for net, (signal, bit) in self.late_net_to_signal.items():
            if net not in drivers:
                drivers[net] = nir.Net(signal.init >> bit & 1)

    def resolved(self) -> Any:
        """Replace the cells' nets with their drivers. Gives a function for a signal's drivers."""
        drivers, signals = self.netlist.connections, self.netlist.signals
        for late, net in drivers.items():
            hops = 0
            while net < 0:
                net, hops = drivers[net], hops + 1
                if hops > len(drivers):
                    raise EngineError("the design has a combinational loop")
            drivers[late] = net

        def resolve(nets: Any) -> tuple[int, ...]:
            return tuple(map(drivers.get, nets, nets))

        self.netlist.resolve_value = resolve
        for cell in self.netlist.cells:
            cell.resolve_nets(self.netlist)

        def nets_of(signal: Any) -> tuple[int, ...]:
            if (nets := signals.get(signal)) is None:
                nets = [signal.init >> bit & 1 for bit in range(len(signal))]
            return resolve(nets)

        return nets_of

    def _domain(self, name: str) -> Any:
        if name != "sync":
            raise EngineError(
                f"the engine has only the sync domain, but the design needs {name}_clk"
            )
        return self._sync

    def _count(self, statements: Any) -> None:
        for statement in statements:
            if type(statement) is ast.Switch:
                for _, inner, _ in statement.cases:
                    self._count(inner)
            elif type(statement) is ast.Assign:
                target = statement.lhs
                for signal in (target,) if type(target) is Signal else target._lhs_signals():
                    if not isinstance(signal, Signal):
                        raise EngineError("the engine has only the sync domain, and drives it")
                    self._assigned[signal.duid] += 1


class _Cells(nir.Netlist):  # type: ignore[misc]
    """Gives out a word's nets at once, where Amaranth checks each in turn."""

    def add_value_cell(self, width: int, cell: Any) -> Any:
        last = nir.Net.from_cell(self.add_cell(cell), max(0, width - 1))
        return _nets(map(nir.Net, range(last + 1 - width, last + 1)))

    def alloc_late_value(self, signal: Any) -> Any:
        self.last_late_net -= len(signal)
        return _nets(map(nir.Net, range(self.last_late_net, self.last_late_net + len(signal))))


def _nets(nets: Any) -> Any:
    """Amaranth's own constructor checks the type of every net."""
    return tuple.__new__(nir.Value, nets)


def _walk(fragment: Fragment, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Fragment]]:
    yield path, fragment
    for number, (inner, name, _) in enumerate(fragment.subfragments):
        yield from _walk(inner, (*path, name or f"U${number}"))
