"""A spider's use of the account: its cookie, its turn and its pace. The middlewares take theirs from here."""

from crawler.account import Account
from crawler.failures import RateLimited
from crawler.pace import Clock, Pace
from crawler.turns import Turn
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.core.errors import PulseError


class Connection:
    def __init__(
        self, account: Account, settings: CrawlSettings, clock: Clock, backfill: bool = False
    ) -> None:
        self.account, self.settings = account, settings
        self.cookie = account.cookie()
        self.pace = Pace(clock, *account.delays(settings), replay=bool(account.base_url))
        self.turn = Turn(account.lock_stem, backfill)

    async def open(self) -> None:
        """Take the account, unless it is resting."""
        if await self.turn.take():
            self.pace.restart_delay()
        self.pace.began = self.pace.clock.monotonic()
        self.account.refuse_while_resting()

    async def give_way(self) -> None:
        await self.turn.give_way()
        self.pace.restart_delay()
        self.account.refuse_while_resting()

    def close(self, error: PulseError | None) -> PulseError | None:
        """Release the account. A rate limit starts a rest, and the error that is returned says how long."""
        try:
            if isinstance(error, RateLimited):
                return self.account.start_rest(error)
            if not error:
                self.account.forget_rests()
            return error
        finally:
            self.turn.end()
