"""Finds the NVRTC that pip installs, with PyTorch or with the `cuda` extra."""

import ctypes
import functools
import sys
from pathlib import Path


@functools.cache
def load_nvrtc() -> None:
    """Once a library is loaded, dlopen finds it by its name. NVRTC opens its builtins so too."""
    for pattern in ("libnvrtc-builtins.so.*", "libnvrtc.so.*"):
        for folder in sys.path:
            for library in Path(folder).glob(f"nvidia/*/lib/{pattern}"):
                ctypes.CDLL(str(library))
