import numpy as np
import pandas as pd
import pytest

from tests.crowds import DAY, crowd, feeling, keep, step
from weibo_pulse.core.regions import regions
from weibo_pulse.schema.reasons import Reason

MARKUP = '=</script><img src=x onerror="window.ran=1"><a href="//x">a</a>{{7*7}}'
TEMPLATE = "请大家为动物园的年度评选投上宝贵的一票"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


def four_days():
    """From Monday 2024-03-04 08:00. The second day has a gap and then a partial stretch.

    On the third, at 20:00, mood falls and heat surges with a new post.
    """
    counts = np.full(4 * DAY, 30)
    counts[150:170], counts[20] = 0, 2
    wobble = np.random.default_rng(0).uniform(-0.02, 0.02, 4 * DAY)
    calm = feeling(crowd(counts, 0.3 + wobble, spread=0.2), "joy")
    calm.loc[1000:1039, "text"] = TEMPLATE
    angry = crowd(step(4 * DAY, 300, 0, 90), -0.5, spread=0.2, post_id=MARKUP, text=f"#票价# {MARKUP}太贵了")
    rows = pd.concat([calm, feeling(angry, "anger")], ignore_index=True)
    rows = rows.assign(
        region_source="ip", author_key="someone" + rows.index.astype(str), curated=rows["post_id"] == "0"
    )
    rows["region"] = np.resize([*list(regions())[:-1], None], len(rows))
    rows.loc[:4, "region"] = "澳门"
    return rows


def two_weeks():
    """From the same Monday. Three posts, each with a mood of its own, take over in turn."""
    chapter = np.searchsorted([3 * DAY, 6 * DAY, 11 * DAY], np.arange(14 * DAY), side="right")
    rows = crowd(np.full(14 * DAY, 12), np.array([0.5, -0.5, 0.2, 0.8])[chapter], spread=0.1, region="湖北")
    return rows.assign(post_id=[f"post{number}" for number in chapter[rows["bin"]]])


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A store of three topics: one that is named with markup, `long`, and `other`, which has only the first day."""
    folder = tmp_path_factory.mktemp("town")
    data = folder / "data"
    cover = [
        (0, 150, "complete", None, 0),
        (150, 170, "missing", f"{Reason.POLL_FAILED}: HTTP 400"),
        (170, 200, "partial", Reason.WITHHELD, 10),
        (200, 4 * DAY, "complete", None, 0),
    ]
    subjects = ["熊猫", "暴雨", "道歉", "团圆"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEIBO_PULSE_HOME", str(folder / "home"))
        keep(crowd(np.full(DAY, 5), -0.2), topic="other", data=data)
        posts = {f"post{number}": f"#动物园# 新闻 {subject}" for number, subject in enumerate(subjects)}
        keep(two_weeks(), topic="long", data=data, posts=posts)
        return keep(
            four_days(), cover, MARKUP, data, posts={MARKUP: f"#涨价风波# 明天起门票涨价 {MARKUP}"}
        ).root
