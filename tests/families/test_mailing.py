import numpy as np
import pytest
from pytest import approx

from lifelong import InputError, solve
from lifelong.families import Mailing

DROP, MAIL = range(2)


@pytest.fixture
def example(rng):
    """The small example of Pfeifer and Carraway."""
    return Mailing(response=[0.3, 0.2, 0.15, 0.05], spread=0, purchases=1, margin=[40]).sample(rng)


def test_mailing_to_the_end_gives_the_known_lifetime_value(example):
    goes_on, pay = np.zeros((4, 4)), np.zeros(4)
    for state in range(4):
        for next_state, probability, reward, terminated in example.outcomes(state, MAIL):
            goes_on[state, next_state] += probability * (not terminated)
            pay[state] += probability * reward
    # Each purchase pays 40 and is followed by 2.736 mailings. It is the last with chance 0.4522.
    assert 40 + np.linalg.solve(np.eye(4) - goes_on, pay)[0] == approx(64.25, abs=0.01)


def test_the_last_mailing_does_not_pay(example):
    # Without it, 2.26 mailings follow each purchase, which is the last with chance 0.476.
    solution = solve(example, gamma=1 - 1e-6)
    assert solution.q.argmax(axis=1).tolist() == [MAIL, MAIL, MAIL, DROP]
    assert 40 + solution.v[0] == approx((40 - 4 * 2.26) / 0.476, abs=0.001)


def test_dropping_ends_the_episode_for_nothing(example):
    assert [example.outcomes(state, DROP) for state in range(4)] == [[(state, 1, 0, True)] for state in range(4)]


def test_purchases_raise_the_odds_until_they_are_no_longer_counted(rng, moves, start):
    segment = Mailing(spread=0, loyalty=2).sample(rng)
    assert start(segment) == (1, 1)
    assert moves(segment, (2, 1), "mail") == approx({(1, 2): 0.2, (3, 1): 0.8})
    assert moves(segment, (2, 3), "mail") == approx({(1, 3): 0.5, (3, 3): 0.5})


def test_segments_differ_in_their_response_and_margin(drawn, moves):
    segments = drawn(Mailing(), 500)
    buys = np.array([moves(segment, (1, 1), "mail")[1, 2] for segment in segments])
    assert np.log(buys / (1 - buys)).std() == approx(0.4, abs=0.04)
    assert {segment.reward_range for segment in segments} == {(-4, 21), (-4, 36), (-4, 56)}


@pytest.mark.parametrize("settings", [{"response": []}, {"loyalty": 0}, {"margin": [-1]}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Mailing(**settings)
