import asyncio
from unittest.mock import AsyncMock, Mock

from ctxedit.service.traffic import recorder


async def test_a_flood_waits_only_until_the_unwritten_requests_fit_again(monkeypatch):
    monkeypatch.setattr(recorder, "_KEEP_UP_SECONDS", None)
    monkeypatch.setattr(recorder.Recorder, "_index_when_idle", AsyncMock())
    writer, gates = recorder.Recorder(Mock()), [asyncio.Event() for _ in range(10)]
    writes = [writer.write(gate.wait) for gate in gates]
    request = asyncio.create_task(writer.keep_up(2**20))
    gates[0].set()
    await writes[0]
    assert not request.done()
    gates[1].set()
    await request
    assert sum(write.done() for write in writes) == 2
    for gate in gates:
        gate.set()
    await writer.finish()
