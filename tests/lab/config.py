"""Every setting of the pipeline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    chunk_size: int = 400  # characters, heading included
    top_k: int = 5
    min_match: float = 0.25  # the reader declines unless a sentence matches this share of the question
    temperature: float = 0.0  # 0 always picks the best sentence
    seed: int = 0
    max_answer_chars: int | None = None
    cite: bool = False
    language: str = "en"  # of the reader's own phrases
