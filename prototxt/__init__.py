"""The hand-written nets, installed as `pysenti.prototxt`."""
