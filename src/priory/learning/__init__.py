"""A network's tables and structure from data, and the one EM loop."""
