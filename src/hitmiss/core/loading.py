"""Loads the modules that a call needs."""

import gc
from importlib import import_module
from types import ModuleType


def load(name: str) -> ModuleType:
    """Importing makes many objects and no garbage, so the collector would only add a tenth to the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return import_module(name)
    finally:
        if was_enabled:
            gc.enable()
