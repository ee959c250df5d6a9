import sys
from typing import Any

from django.core.management.base import CommandParser

from servers.commands.base import PegboardCommand, add_address, add_url, server_at


class Command(PegboardCommand):
    help = "Print a server's manifest, without secrets."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address(parser)
        add_url(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["url"]:
            from servers.commands.remote import Remote

            sys.stdout.buffer.write(Remote(options["url"], options["address"]).export())
        else:
            from servers.importers.manifest.writing import export

            sys.stdout.buffer.writelines(export(server_at(options)))
