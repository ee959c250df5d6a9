from typing import Any

from django.core.management.base import CommandError, CommandParser

from servers.commands.base import PegboardCommand, add_address, add_url, server_at


class Command(PegboardCommand):
    help = "Print a server's calls, newest first."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address(parser)
        add_url(parser)
        parser.add_argument("--json", action="store_true", help="print an object a line, with payloads")
        parser.add_argument("--limit", type=int, default=50, metavar="N", help="0 is all (default: 50)")
        parser.add_argument(
            "--follow", action="store_true", help="print oldest first, and then each call as it ends"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from servers.commands.logs.lines import lines
        from servers.commands.logs.local import LocalLog
        from servers.commands.logs.remote import RemoteLog
        from servers.commands.remote import Remote

        if not 0 <= options["limit"] < 2**63:
            raise CommandError("--limit takes a number of calls, or 0 for all.")
        url = options["url"]
        log = RemoteLog(Remote(url, options["address"])) if url else LocalLog(server_at(options))
        for calls in (log.follow if options["follow"] else log.newest)(options["limit"]):
            self.write_exactly(lines(calls, options["json"]))
            self.stdout.flush()
