"""Asks a provider to revoke the tokens of a link that was just erased (RFC 7009). It asks only once."""

from typing import NamedTuple

import msgspec

from servers.calls.credentials.linked import accounts
from servers.calls.credentials.linked.authorizing import route_of
from servers.calls.credentials.linked.models import LinkedAccount
from servers.calls.credentials.linked.oauth_client import client_in_use, configured_client
from servers.calls.credentials.linked.tokens import TokenEndpoint, Tokens
from servers.catalog.models import Connection
from servers.core.errors import NotFound
from servers.upstream.messages import Failure, Route


class Revocation(NamedTuple):
    """What the provider confirmed. With neither token and no problem, it was not asked."""

    refresh_token_ended: bool = False
    access_token_ended: bool = False
    # Why the token that keeps the sign-in alive may still work.
    problem: str = ""


async def revoke(connection: Connection, link: LinkedAccount) -> Revocation:
    """For a person who removed their own link, and waits to hear how it went."""
    if not link.tokens or link.destination != connection.definition.token_destination():
        return Revocation()
    try:
        route = await route_of(connection)
    except NotFound as error:
        return Revocation(problem=str(error))
    return await revoke_tokens(connection, msgspec.convert(link.tokens, Tokens), route)


async def revoke_tokens(connection: Connection, tokens: Tokens, route: Route) -> Revocation:
    """`connection` must be the one that they were issued for. It need no longer be stored."""
    definition = connection.definition
    assert definition.auth
    configured = configured_client(definition.auth, definition.base_url, connection.secrets)
    client = client_in_use(configured, tokens.client)
    if not client.revoke_url:
        return Revocation()
    callback_url = accounts.address_of(connection).callback_url
    endpoint = TokenEndpoint(client, definition.auth.habits, callback_url, route)
    try:
        if not tokens.refresh:
            await endpoint.revoke(tokens.access, "access_token")
            return Revocation(access_token_ended=True)
        await endpoint.revoke(tokens.refresh, "refresh_token")
    except Failure as error:
        return Revocation(problem=str(error))
    # A provider need not end the access token along with the refresh token.
    try:
        await endpoint.revoke(tokens.access, "access_token")
    except Failure:
        return Revocation(refresh_token_ended=True)
    return Revocation(refresh_token_ended=True, access_token_ended=True)
