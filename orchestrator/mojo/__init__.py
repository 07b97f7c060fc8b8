"""H2O's exported models (MOJOs), read and scored without a JVM. Pure: bytes and rows in, numbers out.

Whatever is not understood is refused when the model is read, so a model that was accepted scores as H2O does.
"""

from orchestrator.mojo.loading import UNPACKED_BYTES_MAX, Unexplained, is_model, read_model

__all__ = ["UNPACKED_BYTES_MAX", "Unexplained", "is_model", "read_model"]
