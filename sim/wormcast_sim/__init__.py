"""Simulators for the gateware: the compiled engine, and cocotb."""
