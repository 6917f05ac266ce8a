"""Tables in and out: reading files, importing them, and exporting lists and dumps."""
