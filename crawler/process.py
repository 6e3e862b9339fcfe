"""The process that `crawler.launch` starts. It reads a job, and writes the outcome."""

import asyncio
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress


def main(lifeline: str) -> None:
    # Until Scrapy takes it over, Ctrl-C is the parent's to pass on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from scrapy import signals
    from scrapy.crawler import AsyncCrawlerProcess

    from crawler.lifeline import wait_for_parent
    from crawler.spiders import WeiboSpider
    from crawler.transport import project_settings

    job = pickle.load(sys.stdin.buffer)
    result, sys.stdout = sys.stdout.buffer, sys.stderr
    process = AsyncCrawlerProcess(
        project_settings(LOG_LEVEL="WARNING", LOG_FORMAT="%(message)s", LOG_COLOR=False)
    )
    crawler = process.create_crawler(WeiboSpider)

    def watch_parent() -> None:
        loop = asyncio.get_running_loop()

        def wait() -> None:
            wait_for_parent(lifeline)
            asyncio.run_coroutine_threadsafe(crawler.stop_async(mode="fast"), loop)

        threading.Thread(target=wait, daemon=True).start()

    crawler.signals.connect(watch_parent, signals.engine_started)
    process.crawl(crawler, job=job)
    process.start()
    if isinstance(crawler.spider, WeiboSpider):
        with suppress(OSError):  # the parent may be gone
            os.write(result.fileno(), pickle.dumps(crawler.spider.outcome))


if __name__ == "__main__":
    main(sys.argv[1])
