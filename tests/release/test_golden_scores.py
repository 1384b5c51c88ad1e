"""A metric's version rises whenever its scores can change."""

import pytest
from release.surface.scores import current_versions, read_golden, score

GOLDEN = read_golden()
EXACT = 1e-6
# Quantised models differ a little between processors, which can also tip one row over a threshold.
MODEL_TOLERANCE = 0.03
MODEL_OUTLIERS = 1


def each_metric():
    for name, version in current_versions().items():
        golden = GOLDEN.get(f"{name} v{version}")
        marks = [pytest.mark.models] if golden and golden["models"] else []
        yield pytest.param(name, golden, id=name, marks=marks)


@pytest.mark.parametrize(("name", "golden"), list(each_metric()))
def test_a_version_of_a_metric_keeps_its_scores(name, golden):
    assert golden, "a new metric or version needs: python scripts/pin.py scores"
    tolerance, outliers = (MODEL_TOLERANCE, MODEL_OUTLIERS) if golden["models"] else (EXACT, 0)
    pairs = zip(golden["scores"], score(name)["scores"], strict=False)  # rows may have been added
    changed = {
        f"row {number}": (was, now)
        for number, (was, now) in enumerate(pairs, 1)
        if now != pytest.approx(was, abs=tolerance)
    }
    assert len(changed) <= outliers, (
        f"{name} scores differently: {changed}. Raise its version, then run: "
        "python scripts/pin.py scores"
    )


def test_no_version_goes_back():
    versions = current_versions()
    recorded = [key.split(" v") for key in GOLDEN]
    assert [name for name, version in recorded if versions[name] < int(version)] == []
