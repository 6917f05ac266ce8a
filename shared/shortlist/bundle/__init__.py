"""A model version on disk: an immutable folder of arrays and text, with no pickle and no row for any user."""
