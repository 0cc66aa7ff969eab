"""`spread-scheduler`, which on SIGUSR1 lists everything again, as if its watches had expired.

Only a restart of the API server makes real watches expire, and that would stop the lease too.
"""

import asyncio
import signal

from spread_scheduler.cli.main import main
from spread_scheduler.kube.watch import Watch

watches = []
plain_run = Watch.run


def relist():
    for watch in watches:
        watch._must_list = True
        watch.reconnect()


async def run(watch):
    watches.append(watch)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, relist)
    await plain_run(watch)


if __name__ == "__main__":
    Watch.run = run
    main()
