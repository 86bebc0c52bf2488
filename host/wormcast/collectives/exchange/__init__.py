"""Collectives that move blocks without combining them."""
