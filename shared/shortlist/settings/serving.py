"""Settings of the four services."""

from shortlist.settings.section import Section


class ServingSettings(Section):
    """The `[serving]` table."""
