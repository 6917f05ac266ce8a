"""What a trained first stage consists of, and how it reads events, profiles and attributes."""
