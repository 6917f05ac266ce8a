"""The fault drill: real processes under mixed load, harmed again and again, and an account of what callers saw."""
