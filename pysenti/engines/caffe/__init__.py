"""The reference engine: real BVLC Caffe, through pycaffe and the `caffe` program."""
