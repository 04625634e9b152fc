"""Analysis of cleaned texts, and the executors that run it. No module imports Django."""
