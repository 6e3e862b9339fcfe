import numpy as np
import pandas as pd
import pytest

from tests.crowds import DAY, crowd, keep, step
from weibo_pulse.core.regions import regions

MARKUP = '=</script><img src=x onerror="window.ran=1"><a href="//x">a</a>{{7*7}}'


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Four days. Mood falls on the third with a new post; the second has a gap, then a partial stretch."""
    counts = np.full(4 * DAY, 30)
    counts[150:170], counts[20] = 0, 2
    calm = crowd(counts, 0.3, spread=0.2)
    angry = crowd(step(4 * DAY, 300, 0, 90), -0.5, spread=0.2, post_id=MARKUP, text=f"{MARKUP}太贵了")
    rows = pd.concat([calm, angry], ignore_index=True).assign(region_source="ip", author_key="someone")
    rows["region"] = np.resize([*list(regions())[:-1], None], len(rows))
    rows.loc[:4, "region"] = "澳门"
    cover = [(0, 150, "complete"), (170, 200, "partial"), (200, 4 * DAY, "complete")]
    folder = tmp_path_factory.mktemp("town")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEIBO_PULSE_HOME", str(folder / "home"))
        keep(crowd(np.full(DAY, 5), -0.2), topic="other", data=folder / "data")
        return keep(rows, cover, topic=MARKUP, data=folder / "data").root
