"""The exact engine: choose an order, plan pairwise contractions, run them."""
