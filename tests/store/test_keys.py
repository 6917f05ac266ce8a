import pytest

from shortlist.errors import InvalidInputError
from shortlist.store.keys import Scope, hash_key


def test_the_api_stays_closed_after_the_last_key_is_revoked(store):
    assert store.keys.scopes() is None
    record, secret = store.keys.create(Scope.WRITE, "shop")
    assert (store.keys.scopes(), store.keys.list()) == ({hash_key(secret): Scope.WRITE}, [record])

    store.keys.revoke(record.id)
    store.keys.revoke(record.id)

    assert store.keys.scopes() == {}
    assert store.keys.list()[0].revoked_at >= record.created_at


def test_a_key_given_in_place_of_its_id_is_not_echoed(store):
    _, secret = store.keys.create(Scope.READ)

    with pytest.raises(InvalidInputError, match="keys list") as refusal:
        store.keys.revoke(secret)

    assert secret not in str(refusal.value)


def test_a_scope_allows_the_weaker_ones():
    assert [Scope.WRITE.allows(needed) for needed in Scope] == [True, True, False]
