"""The wording that reports share."""

from padicfit.base.report import aligned, loss_fields, loss_text, proof_text

__all__ = ["aligned", "loss_fields", "loss_text", "proof_text"]
