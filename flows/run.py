"""The flow behind `run`, `serve` and `demo`: crawl, score and aggregate, then forecast and report."""
# ruff: noqa: E402

from datetime import datetime
from pathlib import Path
from typing import Any

from weibo_pulse.core import telemetry

telemetry.switch_off()

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Failed, State
from prefect.utilities.timeout import timeout

from crawler import launch
from crawler.failures import Unreachable
from crawler.job import CrawlOutcome, Job, topics_to_crawl
from flows.build import Build, BuildResult, building
from flows.status import topic_status
from flows.summary import RunFailed, Summary, TopicSummary, cause_of
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings, load_settings
from weibo_pulse.store import Store

RETRY_SECONDS = 5


def _transient(task: Any, task_run: Any, state: State) -> bool:
    """Whether a task's failure may pass by itself. A refusal, a login wall or a wrong setting does not."""
    return isinstance(state.data, Unreachable | launch.ProcessDied | OSError)


_OPTIONS: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "retries": 1,
    "retry_delay_seconds": RETRY_SECONDS,
    "retry_condition_fn": _transient,
}


class Attempts:
    """The outcome of each try of the crawl. A task that fails returns nothing, but what it collected counts."""

    def __init__(self) -> None:
        self.outcomes = [CrawlOutcome()]


@task(**_OPTIONS)
def crawl(job: Job, attempts: Attempts) -> None:
    outcome = launch.run_job(job)
    attempts.outcomes.append(outcome)
    get_run_logger().info("%d requests; new comments: %s", outcome.requests, outcome.comments)
    if outcome.error:
        raise outcome.error


@task(task_run_name="score {topic}", **_OPTIONS)
def score(topic: str, steps: Build) -> None:
    get_run_logger().info("%d comments scored", steps.score())


@task(task_run_name="aggregate {topic}", **_OPTIONS)
def aggregate(topic: str, steps: Build) -> BuildResult:
    built = steps.aggregate()
    get_run_logger().info("%d new comments, %d in all", built.added, built.comments)
    return built


@task(task_run_name="forecast {topic}", **_OPTIONS)
def forecast(topic: str, store: Store, now: datetime | None) -> bool:
    """Whether there was enough to forecast from."""
    from weibo_pulse.forecasting import store_forecast

    return len(store_forecast(store, topic, now)) > 0


@task(task_run_name="report {topic}", **_OPTIONS)
def report(topic: str, store: Store, output: Path) -> Path:
    from weibo_pulse.report import write_report

    return write_report(output, topic, store.root)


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
    settings, summary = load_settings(), Summary()
    job = Job(data, topics_to_crawl(settings, topic), settings, since, until, top_posts)
    built_topics = [topic] if topic else list(dict.fromkeys([*job.topics, *settings.topics]))
    errors: list[PulseError] = []
    try:
        with timeout(settings.crawl.run_seconds if since is None else None):
            _crawl_and_build(job, built_topics, summary, errors)
    except TimeoutError:
        errors.append(over_the_time_limit(settings))

    failure = RunFailed.after(errors, summary) if errors else None
    create_markdown_artifact(summary.markdown(failure), key="weibo-pulse-summary")
    if failure:  # the caller gets it raised; raised here, it would leave a traceback and a file each time
        return Failed(message=str(failure), data=failure)  # type: ignore[return-value]
    return summary


def over_the_time_limit(settings: Settings) -> PulseError:
    return PulseError(
        f"The run was stopped at its time limit of {settings.crawl.run_seconds / 60:g} minutes.",
        "What it collected is kept. If a large inbox takes longer, run `weibo-pulse build`, which has no limit.",
    )


def _crawl_and_build(job: Job, topics: list[str], summary: Summary, errors: list[PulseError]) -> None:
    store, attempts = Store(job.data), Attempts()
    try:
        crawl(job, attempts)
    except Exception as error:  # what it collected is built all the same
        errors.append(_explained(error, "The crawl"))
    summary.requests = sum(outcome.requests for outcome in attempts.outcomes)
    replay_time = attempts.outcomes[-1].clock

    stored = store.catalog().topics
    for name in filter(stored.__contains__, topics):
        done = TopicSummary(name, fetched=sum(outcome.comments.get(name, 0) for outcome in attempts.outcomes))
        summary.topics.append(done)
        followed = job.since is None and name in job.topics
        try:
            with building(store, name, job.settings, replay_time if followed else None) as steps:
                score(name, steps)
                done.added = aggregate(name, steps).added
            summary.warnings += _publish(store, job.settings, done, replay_time)
            done.status = topic_status(store, name)
        except Exception as error:  # one topic's fault does not hold up the others
            errors.append(_explained(error, f"The build of {name}"))


def _explained(error: Exception, work: str) -> PulseError:
    if isinstance(error, PulseError):
        return error
    return PulseError(
        f"{work} failed: {cause_of(error)}.",
        "What was collected is kept. Check the store's disk and permissions, and run it again.",
    )


def _publish(store: Store, settings: Settings, done: TopicSummary, now: datetime | None) -> list[str]:
    """Store the forecast and write the report, where the topic asks for them.

    No fault of theirs may stop the collecting, so a task that fails only gives the run a warning.
    """
    wanted, warnings = settings.topic(done.topic), []
    if wanted.forecast:
        try:
            done.forecast = forecast(done.topic, store, now)
        except Exception as error:
            warnings.append(f"No forecast for {done.topic}: {cause_of(error)}")
    if wanted.report:
        try:
            done.report = report(done.topic, store, wanted.report)
        except Exception as error:
            warnings.append(f"No report for {done.topic}: {cause_of(error)}")
    return warnings
