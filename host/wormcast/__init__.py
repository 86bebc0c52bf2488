"""Wormcast: generate a network-on-chip, schedule collectives on it, and run them on the RTL."""
