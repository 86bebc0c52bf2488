"""Slot allocation: paths through time, with no waiting, over links and lanes."""
