"""Filling run folders: the LMDBs, nets and solver that `caffe train` needs."""
