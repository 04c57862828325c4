import asyncio
import threading

from graphtide.service import operations
from graphtide.service.queues import Queues
from graphtide.service.settings import Settings


def test_a_small_read_that_turns_out_slow_holds_up_neither_the_loop_nor_the_next_read(fitted):
    queues, go_on = Queues(Settings(fitted)), threading.Event()

    async def ask():
        slow = asyncio.create_task(queues.quickly(lambda store: go_on.wait(60)))
        await asyncio.sleep(0)
        assert await queues.quickly(operations.stamp) == {"space": 1, "version": 0}
        assert not slow.done()
        go_on.set()
        assert await slow

    try:
        asyncio.run(ask())
    finally:
        go_on.set()
        queues.close()
