"""The engine that runs Caffe's files on PyTorch."""
