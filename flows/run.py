"""The flow behind `run`, `serve` and `demo`: crawl, score and aggregate, then forecast and report."""

from datetime import datetime
from pathlib import Path

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Failed

from crawler.job import topics_to_crawl
from crawler.launch import crawl
from flows.build import build
from flows.status import topic_status
from flows.summary import RunFailed, Summary, TopicSummary, cause_of
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings, load_settings
from weibo_pulse.store import Store

step = task(cache_policy=NO_CACHE)


@flow(name="weibo-pulse")
def run(
    data: Path,
    topic: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    top_posts: int | None = None,
) -> Summary:
    """Collect comments, and bring the series up to date. What a stopped crawl has collected is built too.

    Prefect stores a flow's parameters in clear, so the settings and the cookie are read inside.
    """
    store, settings = Store(data), load_settings()
    crawled = topics_to_crawl(settings, topic)
    outcome = step(crawl)(data, crawled, settings, since=since, until=until, top_posts=top_posts)
    summary, errors = Summary(outcome.requests), [outcome.error] if outcome.error else []

    stored = store.catalog().topics
    for name in [topic] if topic else dict.fromkeys([*crawled, *settings.topics]):
        if name not in stored:
            continue
        done = TopicSummary(name, fetched=outcome.comments.get(name, 0))
        summary.topics.append(done)
        try:
            now = None if since or name not in crawled else outcome.clock
            [built] = step(build)(data, name, settings=settings, workers=None, now=now)
            done.added = built.added
            summary.warnings += _publish(store, settings, done, outcome.clock)
            done.status = topic_status(store, name)
        except PulseError as error:  # one topic's fault does not hold up the others
            errors.append(error)

    failure = _joined(errors, summary) if errors else None
    create_markdown_artifact(summary.markdown(failure), key="weibo-pulse-summary")
    if failure:  # the caller gets it raised; raised here, it would leave a traceback and a file each time
        return Failed(message=str(failure), data=failure)  # type: ignore[return-value]
    return summary


def _publish(store: Store, settings: Settings, done: TopicSummary, now: datetime | None) -> list[str]:
    """Store the forecast and write the report, where the topic asks for them.

    No fault of theirs may stop the collecting, so each comes back as a warning.
    """
    wanted, warnings = settings.topic(done.topic), []
    if wanted.forecast:
        from weibo_pulse.forecasting import store_forecast

        try:
            done.forecast = len(step(store_forecast)(store, done.topic, now)) > 0
        except Exception as error:
            warnings.append(f"No forecast for {done.topic}: {cause_of(error)}")
    if wanted.report:
        from flows.reporting import report

        try:
            done.report = step(report)(wanted.report, [done.topic], store.root, settings)
        except Exception as error:
            warnings.append(f"No report for {done.topic}: {cause_of(error)}")
    return warnings


def _joined(errors: list[PulseError], summary: Summary) -> RunFailed:
    failure = RunFailed.joined(errors)
    failure.summary = summary
    return failure
