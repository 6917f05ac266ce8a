"""Settings of `shortlist import`."""

from shortlist.settings.section import Section


class ImportSettings(Section):
    """The `[importing]` table."""
