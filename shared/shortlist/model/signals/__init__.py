"""Turns stored events into signals: their weights, and whether they meet the goal."""
