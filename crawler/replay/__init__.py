"""A stand-in for Weibo that serves a table of comments in its protocol.

    with ReplayServer(comments, posts, clock=moment("2020-03-02")) as server:
        crawl(data, ["covid"], settings, base_url=server.url)
        server.clock += timedelta(minutes=12)
        server.faults.cookie = "SUB=new"  # from now on only this saved cookie counts as a login
        server.faults.inject("418", after=10)
        server.log  # the requests so far

`crawler.replay.stream.Stream` lists the tables' columns.
"""

from crawler.replay.faults import Faults
from crawler.replay.server import ReplayServer
from crawler.replay.site import Site

__all__ = ["Faults", "ReplayServer", "Site"]
