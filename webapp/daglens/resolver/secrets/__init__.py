"""Secret detection and masking. Resolved values keep their real data, and are masked for display."""

from .detectors import mask_user_text
from .masking import NO_MASKING, Secrets
from .policy import DEFAULT_MASK_POLICY, MaskChoice, MaskPolicy
from .ranges import MASK

__all__ = ["DEFAULT_MASK_POLICY", "MASK", "NO_MASKING", "MaskChoice", "MaskPolicy", "Secrets", "mask_user_text"]
