"""Writing an export's files."""

from collections.abc import Mapping
from pathlib import Path

from wormcast.files import replacing


def write_all(folder: str | Path, texts: Mapping[str, str]) -> list[Path]:
    paths = [Path(folder) / name for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")
    return paths
