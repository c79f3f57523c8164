"""The comparison of two facts, against model-labelled pairs.

The held-out pairs were written by a model that had not seen the rules. Never tune a rule on those:
write new ones.
"""

from pathlib import Path

import pytest

from mms.search.changes import Statement, compare

LABELLED = Path(__file__).parent / "labelled"


def judged(earlier, later):
    verdict = compare(Statement(earlier), Statement(later))
    return verdict and ("repeat" if verdict.type == "potential_duplicate" else "change")


@pytest.mark.parametrize("part", ["tuning", "held_out"])
def test_most_reports_are_right_and_most_changes_are_found(part):
    lines = (LABELLED / f"pairs_{part}.tsv").read_text(encoding="utf-8").splitlines()
    outcomes = [(label, judged(*pair)) for label, *pair in (line.split("\t") for line in lines)]
    reports = [label == given for label, given in outcomes if given]
    changes = [label == given for label, given in outcomes if label == "change"]
    print(f"{sum(reports)} of {len(reports)} right, {sum(changes)} of {len(changes)} found")
    assert sum(reports) >= 0.8 * len(reports)
    assert sum(changes) >= 0.8 * len(changes)
