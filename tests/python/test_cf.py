"""The recommender against plain NumPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from gpuml.cf import ItemKNN
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity

random = np.random.default_rng(1)
STARS = random.integers(1, 6, (211, 53)) * (random.random((211, 53)) < 0.2)
USERS, ITEMS = np.nonzero(STARS)
EVENTS = pd.DataFrame(
    {
        "user": [f"é{user}" for user in USERS],
        "item": 1000 * ITEMS,
        "rating": STARS[USERS, ITEMS],
        "time": pd.to_datetime(1.7e9 + random.integers(0, 10**7, len(USERS)), unit="s", utc=True),
    }
)


def test_a_matrix_gives_the_cosines_and_their_sums():
    model = ItemKNN(shrink=0).fit(scipy.sparse.csr_array(STARS))
    cosines = cosine_similarity(STARS.T) * (1 - np.eye(53))
    for (items, scores), expected in (
        (model.similar_items(range(53), 5), cosines),
        (model.recommend(np.arange(211), 5), (STARS @ cosines) * (STARS == 0)),
    ):
        assert_allclose(scores, -np.sort(-expected)[:, :5], rtol=1e-5)
        assert_allclose(scores, np.take_along_axis(expected, items, axis=1), rtol=1e-5)


def test_a_frame_keeps_its_ids():
    by_matrix, by_frame = ItemKNN().fit(scipy.sparse.coo_matrix(STARS)), ItemKNN().fit(EVENTS)
    assert_array_equal(by_frame.items_, 1000 * np.arange(53))
    assert_array_equal(by_frame.recommend("é7")[0], 1000 * by_matrix.recommend(7)[0])
    assert_allclose(by_frame.predict(EVENTS), by_matrix.predict(USERS, ITEMS))
    assert by_frame.predict(["nobody"], [-5]) == pytest.approx(EVENTS.rating.mean())


def test_ids_may_be_64_bit_hashes():
    hashed = EVENTS.assign(item=EVENTS["item"].astype(np.uint64) + np.uint64(2**63 + 1))
    plain = ItemKNN().fit(EVENTS).recommend("é7")[0].tolist()
    assert ItemKNN().fit(hashed).recommend("é7")[0].tolist() == [item + 2**63 + 1 for item in plain]


def test_masks_for_ids_and_texts_for_times_are_refused():
    with pytest.raises(TypeError, match="whole numbers, not bool"):
        ItemKNN().fit(EVENTS).similar_items(EVENTS.rating > 3)
    with pytest.raises(TypeError, match="column 'time'"):
        ItemKNN(half_life=30).fit(EVENTS.astype({"time": str}))


def test_filters_leave_short_lists():
    model = ItemKNN(user="item", item="user").fit(EVENTS)
    items, scores = model.recommend([-1], 3, allow=["é1", "é2", "unknown"], deny="é2")
    assert items.tolist() == [["é1", None, None]]
    assert np.isnan(scores).tolist() == [[False, True, True]]


@pytest.mark.parametrize(
    "model", [ItemKNN(), ItemKNN(ranking="learned", half_life=30, implicit=True, rating=None)]
)
def test_an_update_and_a_pickle_give_what_a_fit_would(model):
    first, later, gone = EVENTS[:-99], EVENTS[-99:], EVENTS[50:60]
    updated = clone(model).fit(first).update(later, remove=gone, remove_users=["é0"], remove_items=3000)
    left = first.drop(gone.index).query("user != 'é0' and item != 3000")
    fresh = clone(model).fit(pd.concat([left, later]))
    for same in (updated, pickle.loads(pickle.dumps(updated))):
        assert_array_equal(same.users_, fresh.users_)
        assert_array_equal(same.recommend(fresh.users_), fresh.recommend(fresh.users_))


def test_dates_are_seconds():
    seconds = EVENTS.assign(time=[time.timestamp() for time in EVENTS.time])
    by_date, by_second = (ItemKNN(half_life=7).fit(events).recommend("é3") for events in (EVENTS, seconds))
    assert_array_equal(by_date, by_second)


@pytest.mark.parametrize(
    ("events", "error", "cause"),
    [
        (EVENTS.rename(columns={"rating": "stars"}), ValueError, "rating="),
        (EVENTS.assign(user=EVENTS.user.where(EVENTS.index != 4)), ValueError, "row 4"),
        (EVENTS.assign(rating=np.nan), ValueError, "finite"),
        (EVENTS.assign(item=EVENTS.item / 7), TypeError, "whole numbers"),
        (EVENTS[:0], ValueError, "no ratings"),
        (STARS, TypeError, "sparse"),
    ],
)
def test_bad_events_are_refused_with_their_cause(events, error, cause):
    with pytest.raises(error, match=cause):
        ItemKNN().fit(events)


def test_an_id_of_another_type_is_not_taken_for_a_stranger():
    with pytest.raises(TypeError, match="texts"):
        ItemKNN().fit(EVENTS).recommend(7)
