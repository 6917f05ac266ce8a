"""What each of the ranker's features measures, in words that need no knowledge of the model."""

from shortlist.bundle.manifest import Manifest

_SOURCES = {
    "lightfm": "how well it suits people with a similar taste",
    "neighbours": "how often it is taken by the people who took the user's items",
    "linear": "how strongly the user's items together point to it",
    "sequels": "how often it is taken soon after the user's latest items",
    "content": "how much it has in common with the user's items",
    "newest": "how new it is",
}

_BY_ATTRIBUTE = {
    "affinity": "how well its {} matches the user's items",
    "item_popularity": "how popular items with the same {} are",
    "item": "its {}",
    "user_mean": "the usual {} of the user's items",
    "gap": "how far its {} is from the user's usual one",
    "user_share": "the share of the user's events with {}",
}

_FEATURES = {
    "blend": "how strongly the sources agree on it",
    "lightfm_product": "how well it fits the user's taste, popularity aside",
    "lightfm_cosine": "how close it is in kind to the user's taste",
    "lightfm_item_bias": "its appeal to people of any taste",
    "lightfm_item_norm": "how distinct its audience is",
    "lightfm_user_bias": "how readily users with as many items take anything",
    "lightfm_user_norm": "how distinct the user's taste is",
    "item_since_release": "the time since its release",
    "item_since_first_event": "the time since its first event",
    "item_idle_for": "the time since its latest event",
    "item_goal_rate": "how often interest in it ends in the goal",
    "item_intent_rate": "how often it is saved or put in the cart",
    "item_repeat_rate": "how often people take it again",
    "item_casual_rate": "how much it draws occasional users",
    "item_audience_activity": "how active the people who take it are",
    "item_mean_value": "the usual quantity of it, or how much of it people watch",
    "item_mean_rating": "its average rating",
    "item_unproven": "whether it has had only a few events",
    "item_unsold_new": "whether it is new and nobody has taken it yet",
    "item_unsold_old": "whether it is old and nobody has taken it",
    "item_unsold_undated": "whether it has no date and nobody has taken it",
    "user_events": "how many events the user has",
    "user_items": "how many different items the user has events on",
    "user_visits": "how many visits the user has made",
    "user_decay_1": "how active the user has been recently",
    "user_decay_4": "how active the user has been over the medium term",
    "user_since_first": "the time since the user's first event",
    "user_since_last": "the time since the user's latest event",
    "user_visit_interval": "the usual time between the user's visits",
    "user_goal_share": "the share of the user's events that meet the goal",
    "user_repeat_share": "how often the user takes an item again",
    "user_mean_rating": "the average rating that the user gives",
    "user_mean_popularity": "how popular the user's items usually are",
    "user_mean_item_age": "how old the user's items usually are",
    "user_mean_audience": "how active the people who take the user's items are",
    "gap_item_age": "how its age compares with that of the user's items",
    "gap_audience": "how its audience compares with that of the user's items",
    "events_since_last_visit": "how much of its activity came after the user's last visit",
    "arrived_after_last_visit": "whether it arrived after the user's last visit",
}

_TOPICS = {
    ("item_share_", "item_rise_", "trending", "popular", "gap_popularity"): "its popularity, now and over time",
    ("pair_", "own_history"): "what the user has done with it before",
}
"""By the starts of their names, features that measure one thing. The ranker often plays them off against each other."""


def describe_feature(name: str, manifest: Manifest) -> str:
    """Return what a feature of this model measures. Features that measure the same thing get the same description.

    One that has no description here goes by its name.
    """
    for starts, topic in _TOPICS.items():
        if name.startswith(starts):
            return topic
    if name in _FEATURES:
        return _FEATURES[name]
    family, bracket, attribute = name.removesuffix("]").partition("[")
    if bracket and family in _BY_ATTRIBUTE:
        return _BY_ATTRIBUTE[family].format(attribute)
    for source in manifest.sources:
        if name in (source.name, f"{source.name}_z", f"{source.name}_rank"):
            return _SOURCES.get(source.name, f"the score of the source {source.name}")
    return name.replace("_", " ")
