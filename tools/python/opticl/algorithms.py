"""One function for each algorithm, made from its declaration."""
from . import _functions

__all__: list[str] = []
_functions.define(globals(), "algorithm")
