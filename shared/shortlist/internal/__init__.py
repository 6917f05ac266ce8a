"""What the services say to each other. Apps use `shortlist.v1`."""
