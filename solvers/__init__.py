"""The hand-written solvers, installed as `pysenti.solvers`."""
