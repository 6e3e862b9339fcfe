"""The Scrapy project: spiders, parsers, poll planning and the replay server."""
