"""Public mood on Weibo as 12-minute series."""
