"""Show who set each field of a context envelope, when, and over whose value.

examples:
  ctxmode blame mcx-… --tenant shop
  ctxmode blame mcx-… user_intent
  CTXMODE_TOKEN=… ctxmode blame mcx-… --url https://context.example.com
"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from ctxmode.errors import MissingExtra, NotFound
from ctxmode.interfaces.cli import common
from ctxmode.workspace import Workspace

if TYPE_CHECKING:
    from ctxmode.envelopes.blame import Blame


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the envelope's id")
    parser.add_argument("field", nargs="?", metavar="FIELD", help="only this field, or this entity type")
    parser.add_argument("--tenant", metavar="NAME", help="(default: whichever holds it)")
    parser.add_argument("--url", help="ask this service, with CTXMODE_TOKEN, instead of reading the store")
    common.add_json(parser)


def main(args: Namespace) -> None:
    try:
        from ctxmode.envelopes.blame import printable
    except ModuleNotFoundError as error:
        raise MissingExtra("`ctxmode blame`", "server") from error

    found = _from_service(args) if args.url else _from_store(args.id, args.tenant)
    if args.field:
        found.fields = [field for field in found.fields if args.field in (field.field, field.type)]
        if not found.fields:
            raise NotFound(
                f"{args.id} has no field or entity named {args.field}. Leave it out to see them all."
            )
    if args.json:
        return common.print_json(found)

    for field in found.fields:
        name = field.type if field.field == field.type else f"{field.type}.{field.field}"
        print(printable(name))
        for event in field.history:
            print(f"  v{event.version}  {event.text}")
    if not found.complete:
        print("Older changes are no longer kept.")
    if found.expired:
        print("The envelope has expired, so its values are gone.")


def _from_service(args: Namespace) -> "Blame":
    from ctxmode.envelopes.client import Client

    with Client(args.url, tenant=args.tenant or "") as client:
        return client.blame(args.id)


def _from_store(id: str, tenant: str | None) -> "Blame":
    from ctxmode.envelopes.blame import blame
    from ctxmode.envelopes.store import Envelopes

    with Workspace() as root:
        for name in ["", *root.store.tenants()]:
            if tenant not in (None, name):
                continue
            with (
                Workspace(root.location, settings=root.settings, tenant=name) as workspace,
                suppress(NotFound),
            ):
                return blame(Envelopes(workspace, name), id)
    raise NotFound(
        f"No context {id[:40]!r} in this workspace; it may have expired. For a service elsewhere, use --url."
    )
