import json
import random

import pytest

from mms import limits
from mms.protocol import jsonrpc
from mms.protocol.dispatcher import Work, response_to
from tests.protocol.messages import (
    ADA,
    call,
    cancel,
    create,
    encode,
    initialize,
    listen,
    modern,
    request,
)

JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    "",
    "2.0",
    "ping",
    "\ud800",
    "東京\n",
    [],
    [[]],
    {},
    {"": 0},
]


def refusal(data):
    with pytest.raises(jsonrpc.RpcError) as caught:
        jsonrpc.interpret(jsonrpc.parse(encode(data)))
    return caught.value.code, caught.value.id


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b"{} {}", b"\xff", b"NaN", b"[-Infinity]", b"9" * 5000, "{}".encode("utf-16")],
)
def test_what_is_not_json(data):
    assert refusal(data) == (-32700, None)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"jsonrpc": "1.0"}, (-32600, 1)),
        ({"jsonrpc": 2.0}, (-32600, 1)),
        ({"method": 7}, (-32600, 1)),
        ({"params": "x"}, (-32600, 1)),
        ({"params": []}, (-32602, 1)),
        *(({"id": id}, (-32600, None)) for id in (None, True, 1.5, [], {})),
    ],
)
def test_what_is_not_a_message(change, expected):
    assert refusal(request("ping") | change) == expected


def test_a_byte_order_mark_and_missing_params_are_forgiven():
    data = b'\xef\xbb\xbf{"jsonrpc":"2.0","id":0,"method":"ping"}'
    assert jsonrpc.interpret(jsonrpc.parse(data)) == (0, "ping", {})


@pytest.mark.parametrize("id", [0, -1, 2**70, "", "0", 'a"b\\', "東京", "\ud800"])
def test_an_id_is_echoed_exactly(id):
    echoed = json.loads(jsonrpc.result(id, b"").decode())["id"]
    assert (echoed, type(echoed)) == (id, type(id))


def nested(depth):
    inner = depth - 2
    return b'{"jsonrpc":"2.0","id":3,"method":"m","params":{"x":%b}}' % (
        b"[" * inner + b"]" * inner
    )


def test_nesting_limit():
    assert jsonrpc.parse(nested(limits.JSON_DEPTH))
    assert jsonrpc.parse(encode([["[" * 1000]] * 1000))
    assert refusal(nested(limits.JSON_DEPTH + 1)) == (-32600, 3)
    assert refusal(nested(1_000_000)) == (-32600, 3)


def test_a_salvaged_id_is_never_another_value():
    rng = random.Random(1)
    decoys = [{"id": 99}, [{"a": 1, "id": 99}], 'x,"id":99}', {"a": "x" * 1000, "id": "99"}]
    for _ in range(1000):
        id = rng.choice([0, 7, -7, "abc-1", "a b"])
        fields = [("jsonrpc", "2.0"), ("method", "tools/call"), ("params", rng.choice(decoys))]
        has_id = rng.random() < 0.7
        fields += [("id", id)] * has_id
        rng.shuffle(fields)
        data = json.dumps(dict(fields), separators=rng.choice([None, (",", ":")])).encode()
        assert jsonrpc.salvage_id(data) == (id if has_id else None), data


def test_damaged_bytes_give_a_message_or_a_refusal():
    rng = random.Random(2)
    outcomes = set()
    for _ in range(3000):
        data = bytearray(encode(modern(create("Ada", "東京"))))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 8)] = rng.choice(
                [b"", b'"', b"[", b"\\u", rng.randbytes(1)]
            )
        try:
            outcomes.add(type(jsonrpc.interpret(jsonrpc.parse(bytes(data)))))
        except jsonrpc.RpcError as error:
            outcomes.add(
                json.loads(jsonrpc.failure(error.id, error, "2025-03-26"))["error"]["code"]
            )
    assert outcomes >= {jsonrpc.Request, -32700, -32600}


def damage(rng, value):
    """A copy with one part, at any depth, missing or replaced."""
    if not isinstance(value, dict) or not value or rng.random() < 0.05:
        return rng.choice(JUNK)
    key = "params" if "params" in value and rng.random() < 0.6 else rng.choice(list(value))
    if rng.random() < 0.2:
        return {name: part for name, part in value.items() if name != key}
    return value | {key: damage(rng, value[key])}


async def test_damaged_requests_are_answered_and_meet_no_bug(peer, caplog):
    rng = random.Random(3)
    ref = {"type": "ref/prompt", "name": "memory-review"}
    sound = [
        initialize("2025-03-26", clientInfo={"name": "x"}),
        call("search_nodes", query="Ada"),
        request("tools/list", cursor=None),
        request("resources/read", uri=ADA),
        request("resources/subscribe", uri=ADA),
        request("prompts/get", name="memory-recall", arguments={"topic": "Ada"}),
        request("completion/complete", ref=ref, argument={"name": "entity_name", "value": "A"}),
        listen(ADA),
        cancel(1),
    ]
    for _ in range(3000):
        message = rng.choice(sound)
        message = json.loads(encode(damage(rng, rng.choice([message, modern(message)]))))
        answer = peer.session.handle(message)
        if isinstance(answer, Work) and not answer.calls:
            peer.session.close()
        data = await response_to(answer)
        if isinstance(message, dict) and "method" in message and "id" in message:
            assert data, message
        if data and "error" in (response := json.loads(data.decode())):
            assert response["error"]["code"] != -32603, (message, caplog.text)
            assert response.get("id") is None or response["id"] == message["id"]
