"""`python -m flows` is `weibo-pulse`."""

from flows.cli.app import main

if __name__ == "__main__":
    main()
