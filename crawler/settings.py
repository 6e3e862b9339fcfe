"""Scrapy's settings. The pace, the time-out and `obey_robots` come from weibo-pulse.toml."""

from crawler.pace import RETRIES
from crawler.protocol import MAX_RESPONSE_BYTES

BOT_NAME = ROBOTSTXT_USER_AGENT = "weibo-pulse"
SPIDER_MODULES = ["crawler.spiders"]

# The spiders put these back if `-s` replaces the setting, so that yours are added to them.
ITEM_PIPELINES = {"crawler.pipelines.StorePipeline": 0}
DOWNLOADER_MIDDLEWARES = {
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "crawler.middlewares.RobotsMiddleware": 100,
    "crawler.middlewares.RefusalMiddleware": 570,  # between Scrapy's retries and its decompression
    "crawler.middlewares.LoginMiddleware": 700,
    "crawler.middlewares.PaceMiddleware": 950,
}
DOWNLOAD_HANDLERS = dict.fromkeys(["http", "https"], "crawler.download.HttpxHandler")

USER_AGENT = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36"
)
DEFAULT_REQUEST_HEADERS = {"Accept-Language": "zh-CN"}
CONCURRENT_REQUESTS = 1
DOWNLOAD_DELAY = 0
DOWNLOAD_MAXSIZE = MAX_RESPONSE_BYTES

ROBOTSTXT_OBEY = True
# For robots.txt alone: a followed redirect would make a login wall look like an empty page.
REDIRECT_MAX_TIMES = 5
METAREFRESH_ENABLED = False
COOKIES_ENABLED = False  # Scrapy's cookie jar would drop the `Cookie` header
HTTPPROXY_ENABLED = False  # the download handler takes proxies from the environment

RETRY_TIMES = RETRIES
RETRY_HTTP_CODES: list[int] = []
RETRY_EXCEPTIONS = ["crawler.failures.TransientError", "scrapy.exceptions.DecompressionError"]
RETRY_GIVE_UP_LOG_LEVEL = "DEBUG"
DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS = True

# Both listen on loopback and execute Python.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"
LOG_FORMATTER = "crawler.feeds.LogWithoutItems"
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {"csv": "crawler.feeds.CsvExporter"}
