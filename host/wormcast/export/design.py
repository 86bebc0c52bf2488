"""An exported network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from wormcast import limits, topology
from wormcast.collectives.base import Collective
from wormcast.collectives.fitting import schedules_for
from wormcast.collectives.planner import Algorithm
from wormcast.errors import InputError
from wormcast.export.firmware import Image
from wormcast.export.image import group_image, schedule_image
from wormcast.export.names import module_name
from wormcast.export.saved import SavedExport
from wormcast.export.schedules import fit_export, least_sequencers
from wormcast.hardware import Description, Hardware, describe
from wormcast.options import OF_PARTS
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network, Nodes
from wormcast.topology.sizes import require_buildable
from wormcast_hdl.bus.axil import WORD
from wormcast_hdl.network.control import cfg_layout, key_of
from wormcast_hdl.network.params import Params
from wormcast_hdl.sequencer.core import STATUS


@dataclass(frozen=True, eq=False)
class Design:
    """All that was chosen for an export. It makes the images that the hardware can load."""

    name: str
    description: Description
    #: If it was read from a file: that file, and the key of the hardware that was written with it.
    source: tuple[Path, int] | None = None

    @classmethod
    def of(
        cls,
        network: Any,
        *,
        name: str | None = None,
        schedules: Sequence[Schedule] = (),
        **options: Any,
    ) -> "Design":
        """`network` may be an earlier export's `.json` file, which `name` and `options` amend."""
        if isinstance(network, str | Path) and Path(network).suffix.lower() == ".json":
            earlier = cls.load(network)
            network, name = earlier.description.whole_network(), name or earlier.name
        name = module_name("wormcast_noc" if name is None else name)
        parts = {option: options.pop(option) for option in OF_PARTS if option in options}
        network, defaults = topology.network(network, **options), {}
        if schedules:
            require_buildable(network)
            own_vc = dict(network.with_options(**parts).options.parts).get("own_vc")
            defaults, parts["collectives"] = least_sequencers(network, schedules, own_vc), True
        parts |= {"axil": True, "load_routes": False}
        chosen = describe(network, defaults=defaults, **parts)
        if chosen.sequencer:
            most = 1 << int(STATUS["node"].width)
            limits.within("the nodes with sequencers", len(network.endpoints), most)
        return cls(name, chosen)

    @classmethod
    def load(cls, path: str | Path) -> "Design":
        """The design in an export's `.json` file."""
        name, key, description = SavedExport.load(path)
        return cls(module_name(name), description, (Path(path), key))

    def to_json(self) -> str:
        return SavedExport(self.name, key_of(self.hardware.params), self.description).to_json()

    @property
    def network(self) -> Network:
        return self.description.network

    @cached_property
    def hardware(self) -> Hardware:
        hardware = Hardware(self.description)
        if hardware.config.hosted and (bits := cfg_layout(hardware.config).size) > WORD:
            raise InputError(
                f"the registers would need {bits} address bits, and {WORD} is the limit:"
                " choose smaller RAMs or fewer lanes"
            )
        return hardware

    def routers_alone(self) -> Params:
        """For one router: AXI4-Lite ports, calls and a collective's start are the network's."""
        chosen = self.description
        if not self.hardware.config.planes:
            raise InputError("calls need no router, so there is none: leave out --router")
        return Hardware(replace(chosen, bus=replace(chosen.bus, axil=False), calls=())).params

    def require_network(self, network: Network) -> None:
        """Refuse any other network, or one with further faults. Options do not count."""
        own = self.network
        if not network.same_as(own):
            raise InputError(f"{self.name} is {own.as_against(network)}")
        if not set(network.failed_links) <= set(own.failed_links):
            raise InputError(
                f"{self.name} was exported as {own.title}, so it cannot plan for"
                f" {network.title}: export it again"
            )

    def plan(
        self, collective: Collective | str, *, algorithm: Algorithm | None = None, effort: int = 1
    ) -> Schedule:
        """The first algorithm's schedule that the sequencers have room for, or the one named."""
        ports, fits = (
            self._sequenced.ports_for_planning(),
            partial(fit_export, hardware=self.hardware),
        )
        options = replace(self.network.options, ports=ports, groups=(), parts=())
        network = replace(self.network, options=options)
        remedy = "Lower --flits, or save the schedule and export again with it as --schedule."
        return next(schedules_for(self.name, fits, network, collective, algorithm, effort, remedy))

    def image(self, schedule: Schedule) -> Image:
        """What loads a schedule, and where each node's words are."""
        return schedule_image(self.name, self.hardware, fit_export(schedule, self._sequenced))

    def groups(self, groups: Iterable[Nodes]) -> Image:
        """What makes these the multicast groups."""
        return group_image(self.name, self._as_written, groups)

    @property
    def _as_written(self) -> Hardware:
        """The hardware, if this version builds the same as the one that wrote the export."""
        hardware = self.hardware
        if self.source and self.source[1] != key_of(hardware.params):
            path = self.source[0]
            raise InputError(
                f"{path} was edited, or is from another version: export it again, with"
                f" `wormcast verilog {path} -o DIR`"
            )
        return hardware

    @property
    def _sequenced(self) -> Hardware:
        if self.description.sequencer is None:
            raise InputError(f"{self.name} has no sequencers: export it with --collectives")
        return self._as_written
