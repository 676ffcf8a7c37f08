"""Test data with known answers."""
from . import _functions

__all__: list[str] = []
_functions.define(globals(), "simulator")
