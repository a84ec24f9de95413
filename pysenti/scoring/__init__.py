"""Caption metrics, with the values that the COCO evaluation (pycocoevalcap) gives."""

from pysenti.captioning.lexicon.tokenizer import tokenize
from pysenti.scoring.evaluation import METRICS, Evaluation, confidence_intervals, evaluate, score

__all__ = ["METRICS", "Evaluation", "confidence_intervals", "evaluate", "score", "tokenize"]
