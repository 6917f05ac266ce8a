"""Quality on held-out time: `shortlist evaluate` and `shortlist tune`."""
