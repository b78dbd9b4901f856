"""Create, list and revoke the service's tokens. A running service heeds each change by the time this returns.

examples:
  ctxmode token create --tenant shop --service order-service
  ctxmode token create --service dashboard --scope read --days 90
  ctxmode token create --owner
  ctxmode token list --tenant shop
  ctxmode token revoke 3f9a1c0b77de
  ctxmode token revoke --tenant shop --service order-service
"""

import time
from argparse import ArgumentParser, Namespace
from typing import get_args

import msgspec

from ctxmode.envelopes.types import FRESH_SECONDS
from ctxmode.errors import BadInput, NotFound
from ctxmode.interfaces.cli import common
from ctxmode.server.auth.tokens import Token, Tokens, save_owner_token
from ctxmode.server.settings import Scope
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["create", "list", "revoke"])
    parser.add_argument("id", nargs="?", metavar="ID", help="the token to revoke, or its id")
    parser.add_argument(
        "--tenant",
        metavar="NAME",
        help="(default: to create, the workspace that the command line uses; else any)",
    )
    parser.add_argument(
        "--service", metavar="NAME", help="who holds the token: the `source` of what it writes"
    )
    parser.add_argument(
        "--scope",
        action="append",
        choices=get_args(Scope),
        help="repeat it for several (default: read and write)",
    )
    parser.add_argument(
        "--days", type=float, metavar="N", help="how long it lasts (default: until it is revoked)"
    )
    parser.add_argument("--owner", action="store_true", help="create an owner token in place of the last")
    common.add_json(parser)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        tokens = Tokens(workspace.store.records)
        if args.action == "list":
            _list(tokens.select(args.tenant, args.service), as_json=args.json)
        elif args.action == "revoke":
            _revoke(tokens, args)
        else:
            secret = _create_owner(workspace, tokens, args) if args.owner else _create(tokens, args)
            token = tokens.find(secret)
            if args.json and token:
                return common.print_json({"token": secret, **_public_fields(token)})
            print(secret)


def _revoke(tokens: Tokens, args: Namespace) -> None:
    if not args.id and args.tenant is None and args.service is None:
        raise BadInput("Say which to revoke: an id from `ctxmode token list`, or --tenant and --service.")
    ids = [args.id] if args.id else _ids_in_one_tenant(tokens.select(args.tenant, args.service))
    for id in ids:
        tokens.revoke(id)
    time.sleep(FRESH_SECONDS)  # until every running service has noticed
    if args.json:
        return common.print_json({"revoked": len(ids)})
    print(f"Revoked {len(ids)}.")


def _ids_in_one_tenant(tokens: list[Token]) -> list[str]:
    if not tokens:
        raise NotFound("No token has that tenant and service. `ctxmode token list` shows them.")
    tenants = sorted({token.tenant for token in tokens})
    if len(tenants) > 1:
        raise BadInput(
            f"That service has tokens in {', '.join(map(repr, tenants))}. Choose one with --tenant."
        )
    return [token.id for token in tokens]


def _create(tokens: Tokens, args: Namespace) -> str:
    if not args.service:
        raise BadInput("Name the token's holder with --service NAME.")
    scopes = args.scope or ["read", "write"]
    return tokens.create(args.service, tenant=args.tenant or "", scopes=scopes, days=args.days)


def _create_owner(workspace: Workspace, tokens: Tokens, args: Namespace) -> str:
    if args.service or args.tenant or args.scope or args.days:
        raise BadInput("--owner takes no other option. Its scopes are `owner_scopes` under [service].")
    secret = tokens.create_owner(replace=True)
    save_owner_token(workspace, secret)
    time.sleep(FRESH_SECONDS)  # until every running service has noticed
    return secret


def _public_fields(token: Token) -> dict[str, object]:
    return {name: value for name, value in msgspec.structs.asdict(token).items() if name != "digest"}


def _list(tokens: list[Token], *, as_json: bool) -> None:
    if as_json:
        return common.print_json([_public_fields(token) for token in tokens])
    print(f"{'ID':<13} {'TENANT':<16} {'SERVICE':<24} {'EXPIRES':<11} SCOPES")
    for token in tokens:
        scopes = ",".join(token.scopes) or "-"
        expires = time.strftime("%Y-%m-%d", time.localtime(token.expires)) if token.expires else "never"
        print(f"{token.id:<13} {token.tenant or '-':<16} {token.service:<24} {expires:<11} {scopes}")
