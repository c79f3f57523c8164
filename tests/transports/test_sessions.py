from unittest.mock import Mock

import pytest
import trio

from mms.protocol.asgi import Refusal
from mms.transports.sessions import IDLE_SECONDS, Sessions


async def test_a_session_is_only_for_its_login():
    sessions = Sessions()
    lease = sessions.add(Mock(), 1)
    assert sessions.find(lease.id, 2) is None
    assert sessions.find(lease.id, None) is None
    assert sessions.find(lease.id, 1) is lease


async def test_idle_sessions_expire(mock_clock):
    sessions = Sessions()
    idle, forgotten, used, streaming = (sessions.add(Mock(), None) for _ in range(4))
    streaming.stream = trio.CancelScope()
    mock_clock.jump(IDLE_SECONDS)
    assert sessions.find(used.id, None)
    mock_clock.jump(1)
    assert sessions.find(idle.id, None) is None
    assert sessions.find(used.id, None)
    assert sessions.find(streaming.id, None)
    sessions.add(Mock(), None)
    forgotten.session.close.assert_called_once()


async def test_the_longest_idle_makes_room():
    sessions = Sessions(capacity=3)
    streaming, used, idle = (sessions.add(Mock(), None) for _ in range(3))
    streaming.stream = trio.CancelScope()
    sessions.find(used.id, None)
    new = sessions.add(Mock(), None)
    kept = [lease for lease in (streaming, used, idle, new) if sessions.find(lease.id, None)]
    assert kept == [streaming, used, new]

    used.stream = new.stream = trio.CancelScope()
    with pytest.raises(Refusal, match="stream open"):
        sessions.add(Mock(), None)
