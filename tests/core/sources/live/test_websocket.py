import pytest
from websockets.asyncio.server import serve

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.sources.live.http import Server


def address_of(listener):
    return f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"


async def test_a_socket_takes_no_key_to_another_origin():
    reached = []

    async def note(connection):
        reached.append(connection)

    async with serve(note, "127.0.0.1", 0) as other:

        def redirect(connection, request):
            response = connection.respond(302, "")
            response.headers["Location"] = f"ws://{address_of(other)}/"
            return response

        async with serve(note, "127.0.0.1", 0, process_request=redirect) as first:
            server = Server(f"{address_of(first)}/?token=a-long-secret", {"X-Key": "another-one"})
            with pytest.raises(ServerError, match="answered 302") as raised:
                async with server.socket(""):
                    pass
            await server.close()
    assert not reached
    assert "a-long-secret" not in str(raised.value)
