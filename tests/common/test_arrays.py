from itertools import accumulate, groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.common.arrays import Runs, take_runs

RUN_LISTS = st.lists(st.lists(st.integers(-9, 9), max_size=4), min_size=1, max_size=8)


def flatten_runs(run_lists):
    values = np.array([value for run in run_lists for value in run], int)
    return values, Runs(np.array(list(accumulate(map(len, run_lists), initial=0))))


@given(RUN_LISTS)
def test_sums_and_repeats_allow_empty_runs(run_lists):
    values, runs = flatten_runs(run_lists)
    assert runs.sum_values(values).tolist() == list(map(sum, run_lists))
    expected = [index for index, run in enumerate(run_lists) for _ in run]
    assert runs.repeat_values(np.arange(len(runs))).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=1))
def test_a_run_ends_where_any_key_changes(pairs):
    expected = [len(list(run)) for _, run in groupby(pairs)]
    assert Runs.from_keys(*np.array(pairs).T).sizes.tolist() == expected


@given(RUN_LISTS, st.lists(st.integers(0, 7), min_size=1))
def test_selected_runs_are_concatenated_in_the_given_order(run_lists, indices):
    values, runs = flatten_runs(run_lists)
    selection = np.array(indices) % len(runs)
    taken, taken_runs = take_runs(values, runs.edges, selection)
    assert taken.tolist() == [value for index in selection for value in run_lists[index]]
    assert taken_runs.sizes.tolist() == [len(run_lists[index]) for index in selection]
