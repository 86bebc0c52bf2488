# Everything runs from .venv, which the first target that needs it creates.
PYTHON ?= python3
# Found before PATH changes, since the simulators bring a Python of their own.
INTERPRETER := $(shell command -v $(PYTHON) || echo $(PYTHON))
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo riscv quick test test-slow test-lowest formal soak lint manual simulators boards

demo: .venv/installed
	$(BIN)/wormcast compare mesh:8x8 poll --root 27
	$(BIN)/wormcast compare mesh:8x8 multicast --root 27 --flits 16

# Four PicoRV32 cores make calls from C. It needs riscv64-unknown-elf-gcc.
riscv: .venv/installed-dev simulators
	PATH="$(CURDIR)/$(BIN):$$PATH" SIMULATOR=verilator examples/riscv/run.sh $(ARGS)

# One path through every layer, on the engine: it needs no other simulator.
QUICK := test_imports.py test_names.py \
	topology/test_network.py topology/test_formats.py routing/test_grids.py \
	routing/test_tables.py schedule/test_checker.py schedule/test_saved.py schedule/test_words.py \
	collectives/test_timetable.py collectives/test_builder.py collectives/test_multicast.py \
	hdl/test_router.py hdl/test_axil.py engine/test_engine.py rtl/test_runs.py rtl/test_streams.py \
	devices/test_devices.py export/test_design.py report/test_difference.py cli/test_commands.py
NOT_QUICK := icarus or verilator or test_a_proven_network_drains or test_small_shapes

quick: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal $(addprefix tests/,$(QUICK)) -k 'not ($(NOT_QUICK))' $(ARGS)

test: .venv/installed-dev simulators
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-slow: .venv/installed-dev simulators
	$(BIN)/pytest -n auto -m slow $(ARGS)

# In an environment of its own, which has the oldest version of each dependency that is allowed.
test-lowest: .venv/installed-dev simulators
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--requirements pyproject.toml --all-extras --editable .
	build/lowest/bin/pytest -n auto --dist worksteal $(ARGS)

formal: .venv/installed-dev simulators
	$(BIN)/pytest -n auto -m formal tests/formal $(ARGS)

soak: .venv/installed-dev
	$(BIN)/pytest -s -m slow tests/soak $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The generated pages and diagrams, and then the site, in build/manual.
manual: .venv/installed-dev
	$(BIN)/python scripts/manual.py
	$(BIN)/mkdocs build

boards: .venv/installed-dev
	$(BIN)/wormcast build mesh:2x2 --board icebreaker -o build/icebreaker
	$(BIN)/wormcast build mesh:2x2 --board tangnano9k -o build/tangnano9k
	$(BIN)/wormcast build mesh:4x4 --board ulx3s -o build/ulx3s

simulators:
	@sh scripts/simulators.sh .tools

$(BIN)/python:
	$(INTERPRETER) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
