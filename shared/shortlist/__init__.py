"""Shortlist: personal top-N lists from an event log. Apps start at `shortlist.client`."""
