"""The `weibo-pulse` command. Commands import their work when called, so that `--help` is quick."""
