"""What `shortlist status` checks."""
