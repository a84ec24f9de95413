"""Visual sentiment on Caffe's files."""

__version__ = "0.1.0"
