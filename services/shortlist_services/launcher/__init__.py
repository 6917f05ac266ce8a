"""Starts the services: in this process, or in supervised children."""
