"""Scrapy's settings. Pace, retries, redirects and robots.txt are the business of `crawler.client`."""

from crawler.protocol import MAX_RESPONSE_BYTES

BOT_NAME = "weibo-pulse"
SPIDER_MODULES = ["crawler.spiders"]

CONCURRENT_REQUESTS = 1
DOWNLOAD_DELAY = 0
DOWNLOAD_MAXSIZE = MAX_RESPONSE_BYTES
DOWNLOAD_VERIFY_CERTIFICATES = True

# The cookie middleware would drop the `Cookie` header, a followed redirect would make a login wall
# look like an empty page, and Scrapy's own check of robots.txt skips a request without failing.
COOKIES_ENABLED = False
REDIRECT_ENABLED = False
METAREFRESH_ENABLED = False
RETRY_ENABLED = False
ROBOTSTXT_OBEY = False

# Both listen on loopback and execute Python.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"
LOG_FORMATTER = "crawler.feeds.LogWithoutItems"
LOGSTATS_INTERVAL = 0
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {"csv": "crawler.feeds.CsvExporter"}
