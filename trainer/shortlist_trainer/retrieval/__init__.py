"""Builds what the candidate sources read: embeddings, their index, and item graphs."""
