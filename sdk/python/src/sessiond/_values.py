"""Reading a session's values, with a turn's changes that are not yet stored laid over them."""

from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping

from ._gateways import Gateway
from ._gen.aimon.session.v1.record_pb import ListValuesRequest, ListValuesResponse, Value
from ._transport import Method

Send = Callable[[Method[ListValuesRequest, ListValuesResponse], ListValuesRequest], Awaitable[ListValuesResponse]]


async def get(send: Send, session_id: str, key: str) -> bytes | None:
    # A key comes before all the others that begin with it.
    page = await send(Gateway.list_values, ListValuesRequest(session_id=session_id, prefix=key, page_size=1))
    return next((found.value for found in page.values if found.key == key), None)


async def stored(send: Send, request: ListValuesRequest) -> AsyncGenerator[Value, None]:
    while True:
        page = await send(Gateway.list_values, request)
        request.after = page.values[-1].key if page.values else request.after
        for value in page.values:
            yield value
        if not page.more:
            return


async def merged(
    send: Send, request: ListValuesRequest, changes: Mapping[str, bytes | None]
) -> AsyncGenerator[Value, None]:
    """None removes a key. Python orders text by code point, which is the byte order of UTF-8."""

    def before(first: str, second: str) -> bool:
        return first > second if request.reverse else first < second

    added = deque(
        Value(key=key, value=value)
        for key, value in sorted(changes.items(), reverse=request.reverse)
        if value is not None and key.startswith(request.prefix) and (not request.after or before(request.after, key))
    )
    async for found in stored(send, request):
        while added and before(added[0].key, found.key):
            yield added.popleft()
        if found.key not in changes:
            yield found
    for rest in added:
        yield rest
