"""Importing what is slow to import, at the moment when it is first needed."""

import gc
import pkgutil
import sys
from typing import Any


def resolve(address: str) -> Any:
    """Return the object at `"module:name"`, with the garbage collector paused meanwhile.

    torch and the libraries on it make a million objects and next to no garbage. Searching those
    again and again takes a sixth of their import.
    """
    imported = address.partition(":")[0] in sys.modules
    if imported or not gc.isenabled() or gc.get_freeze_count():  # Or the program sees to it.
        return pkgutil.resolve_name(address)
    gc.disable()
    try:
        return pkgutil.resolve_name(address)
    finally:
        gc.freeze()
        gc.unfreeze()  # Into the oldest generation, which is seldom searched.
        gc.enable()
