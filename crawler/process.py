"""The process that `crawler.launch` starts. It reads a job, and stops early when its input closes."""

import asyncio
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress


def main() -> None:
    signal.signal(
        signal.SIGINT, signal.SIG_IGN
    )  # until Scrapy takes it over, Ctrl-C is the parent's to pass on
    from scrapy import signals
    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.settings import Settings

    from crawler.spiders import WeiboSpider

    job = pickle.load(sys.stdin.buffer)
    result, sys.stdout = sys.stdout.buffer, sys.stderr
    settings = Settings()
    settings.setmodule("crawler.settings")
    settings.update({"LOG_LEVEL": "WARNING", "LOG_FORMAT": "%(message)s", "LOG_COLOR": False})
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(WeiboSpider)

    def watch_parent() -> None:
        loop = asyncio.get_running_loop()

        def wait() -> None:
            os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
            asyncio.run_coroutine_threadsafe(crawler.stop_async(mode="fast"), loop)

        threading.Thread(target=wait, daemon=True).start()

    crawler.signals.connect(watch_parent, signals.engine_started)
    process.crawl(crawler, job=job)
    process.start()
    if isinstance(crawler.spider, WeiboSpider):
        with suppress(OSError):  # the parent may be gone
            os.write(result.fileno(), pickle.dumps(crawler.spider.outcome))


if __name__ == "__main__":
    main()
