"""H2O's exported models (MOJOs), read and scored without a JVM. Pure: bytes and rows in, numbers out.

Whatever is not understood is refused when the model is read, so a model that was accepted scores as H2O does.
"""

from typing import TYPE_CHECKING

from orchestrator.mojo.loading import UNPACKED_BYTES_MAX, Unexplained, is_model, read_model

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model

__all__ = ["UNPACKED_BYTES_MAX", "Model", "Unexplained", "is_model", "read_model"]


def __getattr__(name: str) -> object:
    """`Model` brings numpy with it, so it is loaded only for those who ask."""
    if name != "Model":
        raise AttributeError(name)
    from orchestrator.mojo.model import Model

    return Model
