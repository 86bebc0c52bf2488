"""Builds for FPGA boards, and a simulated board."""
