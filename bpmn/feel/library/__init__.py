"""FEEL's built-in functions. Importing a module registers those that it defines."""

from bpmn.feel.library import contexts, lists, moments, numbers, ranges, strings
from bpmn.feel.library.signatures import BUILTINS

__all__ = ["BUILTINS", "contexts", "lists", "moments", "numbers", "ranges", "strings"]
