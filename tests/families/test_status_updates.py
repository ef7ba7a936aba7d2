import numpy as np
import pytest
from pytest import approx

from lifelong import InputError, solve
from lifelong.families import StatusUpdates


def test_an_update_that_arrives_makes_one_client_fresh(drawn, moves, start):
    (station,) = drawn(StatusUpdates(clients=3, oldest=5), 1)
    assert set(moves(station, (2, 3, 5), "client 2")) == {(3, 1, 5), (3, 4, 5)}
    assert start(station) == (5, 5, 5)


def test_sure_channels_take_turns(rng):
    # The mean ages are 7 and 4, and then 1.5 for good.
    station = StatusUpdates(delivery=1, weights=[1]).sample(rng)
    assert solve(station, gamma=0.5).v[-1] == approx(-7 - 0.5 * 4 - 0.25 * 3)


def test_the_oldest_is_served_first_among_equals(rng):
    # Kadota et al. prove this greedy policy optimal in symmetric networks.
    station = StatusUpdates(clients=3, delivery=0.999_999, weights=[1]).sample(rng)
    q = solve(station, gamma=0.95).q
    greedy = np.argmax(station.state_labels, axis=1)
    assert q[np.arange(station.states), greedy] == approx(q.max(axis=1), abs=1e-4)


def test_stations_differ_in_their_channels_and_weights(drawn, moves):
    stations = drawn(StatusUpdates(oldest=2), 400)
    delivery = [moves(station, (2, 2), "client 1")[1, 2] for station in stations]
    assert (min(delivery), max(delivery)) == approx((0.3, 1), abs=0.02)
    second_shares = {round(-station.outcomes(1, 0)[0][2] - 1, 3) for station in stations}
    assert second_shares == {0.2, 0.333, 0.5, 0.667, 0.8}


@pytest.mark.parametrize("settings", [{"clients": 1}, {"oldest": 31}, {"weights": [0]}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        StatusUpdates(**settings)
