"""A day that is merged in periods gives what it gives in one piece."""

from datetime import timedelta

import pandas as pd

from flows import periods
from flows.imports import import_files, undo_import
from weibo_pulse import load_comments
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.times import moment


def test_periods_change_no_row(monkeypatch):
    times = [moment("2020-03-01 10:00") + timedelta(seconds=25 * number) for number in range(60)]
    bare = pd.DataFrame({"text": [f"第{number}条评论，真不错" for number in range(60)], "time": times})
    full = bare.assign(comment_id=[make_id(time, 1) for time in times])
    late = full[20:40].assign(time=full.time + timedelta(minutes=2))  # the same ids in other minutes
    for name, frame in {"a": bare[:50], "b": full[10:], "c": late}.items():
        frame.to_csv(f"{name}.csv", index=False)

    results = []
    for size in (1000, 7):
        monkeypatch.setattr(periods, "PERIOD_ROWS", size)
        import_files(["a.csv", "b.csv"], "t", f"data{size}")
        assert import_files("c.csv", "t", f"data{size}").build.comments == 60
        assert undo_import("a.csv", "t", f"data{size}").build.comments == 50
        results.append(load_comments(data=f"data{size}").drop(columns="first_seen_at"))
    pd.testing.assert_frame_equal(*results)
