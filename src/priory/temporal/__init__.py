"""Models over time, and the reader, results and tracker that they share."""
