"""What the stream ports offer: groups, classes, circuits and the rest of `StreamOptions`."""

from wormcast.streams.options import StreamOptions

__all__ = ["StreamOptions"]
