"""Detector banks: adjective-noun pairs (ANPs), sentiment and emotions."""
