import pytest

from tests.analysis.folders import Results, play
from tests.analysis.test_outputs import shown


@pytest.mark.parametrize("rewound", [0, 6])
def test_a_miss_by_rewinds_is_shown_and_not_called_flawless(tmp_path, rewound):
    users = [play(0), play(1)]
    users[0][0]["replay"][9 : 10 * rewound : 10] = 1

    text = shown(Results(tmp_path).add_run(users).summary())

    assert ("flawless" in text, "rewound" in text) == (not rewound, bool(rewound))
    assert ("10.0% missed" in text and "Replies were quick enough" in text) == bool(rewound)
