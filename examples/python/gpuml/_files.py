"""gpuml's model files as bytes, for pickles."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

Model = TypeVar("Model")


def to_bytes(save: Callable[[str], None]) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        save(str(path))
        return path.read_bytes()


def from_bytes(load: Callable[[str], Model], content: bytes) -> Model:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(content)
        return load(str(path))
