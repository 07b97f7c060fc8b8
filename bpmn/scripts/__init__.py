"""Python conditions and scripts. They are parsed here, and run only in the sandbox."""

from bpmn.scripts.python import Unavailable, compile_python, compile_python_script

__all__ = ["Unavailable", "compile_python", "compile_python_script"]
