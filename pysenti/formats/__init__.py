"""Caffe's files, read and written with or without Caffe."""
