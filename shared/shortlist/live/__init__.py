"""What a serving process holds in memory, following the store by revision."""

from shortlist.live.replica import Replica

__all__ = ["Replica"]
