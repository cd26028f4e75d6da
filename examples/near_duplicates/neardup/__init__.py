"""Find the documents that are nearly the same."""

from neardup.pairs import near_duplicates, similarity
from neardup.shingles import shingles

__all__ = ["near_duplicates", "shingles", "similarity"]
