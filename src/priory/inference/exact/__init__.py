"""The exact engine: a plan of pairwise contractions, run forward and backward."""
