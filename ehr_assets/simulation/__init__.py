"""Simulated trajectories with a known best AUC, and the analysis of how near each model comes to it."""
