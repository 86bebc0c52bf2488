"""Latency against load, from traffic that is made and measured inside the RTL."""
