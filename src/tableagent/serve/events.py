"""Server-sent events."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import AsyncIterator

from fastapi.responses import StreamingResponse

from tableagent.serve.refusals import EXPECTED, explain

QUIET_SECONDS = 15
"""Proxies drop a connection that stays silent, as one may while a slow model thinks."""


def event_stream(messages: AsyncIterator[str]) -> StreamingResponse:
    """Send each JSON text as an event. A failure is the last event, in the usual error shape."""
    return StreamingResponse(
        _framed(messages), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _framed(messages: AsyncIterator[str]) -> AsyncIterator[str]:
    frames: asyncio.Queue[str | None] = asyncio.Queue()

    async def pump() -> None:
        try:
            async for message in messages:
                frames.put_nowait(f"data: {message}\n\n")
        except Exception as error:
            if not isinstance(error, EXPECTED):
                logging.getLogger(__name__).exception("A question failed")
            frames.put_nowait(f"data: {json.dumps({'type': 'error', **explain(error)[1]})}\n\n")
        frames.put_nowait(None)

    pumping = asyncio.create_task(pump())
    try:
        while True:
            try:
                async with asyncio.timeout(QUIET_SECONDS):
                    frame = await frames.get()
            except TimeoutError:
                frame = ": working\n\n"
            if frame is None:
                return
            yield frame
    finally:
        pumping.cancel()
