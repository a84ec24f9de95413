"""Caption metrics, with the values that the COCO evaluation (pycocoevalcap) gives."""

from pysenti.scoring.evaluation import METRICS, Evaluation, confidence_intervals, evaluate, score
from pysenti.scoring.tokenizer import tokenize

__all__ = ["METRICS", "Evaluation", "confidence_intervals", "evaluate", "score", "tokenize"]
