import numpy as np
import pytest
from scipy import stats

from ragmeter.stats.paired import paired_difference, paired_test, permutation_test, sensitivity


def flips(down, up, same=0):
    return np.array([-1.0] * down + [1.0] * up + [0.0] * same)[:, np.newaxis]


def test_few_changes_get_the_exact_sign_test():
    test = paired_test(flips(down=7, up=1, same=100))
    assert (test.drop[0], test.rise[0]) == (9 / 256, 255 / 256)


@pytest.mark.parametrize(("down", "up"), [(30, 18), (420, 380), (25_200, 24_800)])
def test_many_changes_agree_with_the_binomial_test(down, up):
    expected = stats.binomtest(up, down + up, alternative="less").pvalue
    assert paired_test(flips(down, up)).drop[0] == pytest.approx(expected, abs=0.007)


def test_graded_scores_agree_with_scipys_permutation_test():
    differences = np.random.default_rng(1).normal(-0.1, 0.2, 12)
    expected = stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", alternative="less"
    )
    assert paired_test(differences[:, np.newaxis]).drop[0] == pytest.approx(expected.pvalue)


def test_an_independent_metric_costs_a_correction_and_a_copy_does_not():
    first = np.vstack([flips(5, 0), flips(0, 0, 5)])
    assert list(paired_test(np.hstack([first, first])).drop) == [1 / 32, 1 / 32]
    assert list(paired_test(np.hstack([first, first[::-1]])).drop) == [63 / 1024, 63 / 1024]


def test_a_metric_with_few_changes_stays_exact_beside_one_with_very_many():
    rare = np.vstack([flips(4, 0), flips(0, 0, 19_996)])
    p_value = paired_test(np.hstack([rare, flips(10_000, 10_000)])).drop[0]
    assert p_value == pytest.approx(1 - (15 / 16) * stats.norm.cdf(2), abs=0.01)


def test_the_result_ignores_the_order_the_scale_and_which_run_is_the_base():
    random = np.random.default_rng(2)
    differences = random.integers(-1, 2, (200, 3)).astype(float)
    expected = list(paired_test(differences).drop)
    assert list(paired_test(random.permutation(differences)).drop) == expected
    assert list(paired_test(differences * [1e-6, 1, 1e30]).drop) == expected
    assert list(paired_test(-differences).rise) == expected


def test_missing_values_and_rounding_noise_are_no_change():
    differences = np.array([[np.nan, 0.3 - (0.1 + 0.2)]] * 50)
    assert list(paired_test(differences).drop) == [1, 1]
    assert paired_difference(differences[:, 0]) == (None, None, None, 0)
    assert paired_difference(differences[:, 1]).mean == 0


def test_identical_runs_on_ten_cases_do_not_prove_a_difference_of_zero():
    difference = paired_difference(np.zeros(10))
    assert (difference.low, difference.high) == pytest.approx((-0.26, 0.26), abs=0.01)


def test_against_an_average_each_run_is_equally_likely_to_be_the_odd_one():
    odd_one_first = [[[-1.0], [1 / 3], [1 / 3], [1 / 3]]]
    assert permutation_test(odd_one_first * 3).drop[0] == 1 / 64


def test_the_detectable_drop_is_caught_four_times_in_five():
    random = np.random.default_rng(3)
    noise = flips(down=8, up=8, same=184)
    power = sensitivity(np.ones(200), noise[:, 0], paired_test(noise).null, 0.05)
    drop = power.detectable(200)
    counts = random.multinomial(200, [0.04 + drop, 0.04, 0.92 - drop], 2000)
    caught = stats.binom.cdf(counts[:, 1], counts[:, 0] + counts[:, 1], 0.5) <= 0.05
    assert caught.mean() == pytest.approx(0.8, abs=0.06)
    assert power.units_needed(drop * 1.0001) == 200
