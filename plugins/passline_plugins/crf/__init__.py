"""A fully connected conditional random field, which fits a mask to the edges of its picture."""

from .dense import dense_crf
from .refine import crf

__all__ = ["crf", "dense_crf"]
