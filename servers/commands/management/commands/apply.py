import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from servers.commands.base import PegboardCommand, add_url, read_input


class Command(PegboardCommand):
    help = "Make one server equal to a manifest, and print what changes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a YAML or JSON manifest, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="print the changes without making them")
        add_url(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from servers.accounts.actors import COMMAND_LINE
        from servers.importers.changes import summary
        from servers.importers.manifest.applying import apply
        from servers.importers.manifest.reading import Machine, read_manifest

        path = Path(options["file"])
        # A manifest from a pipe has no folder of its own.
        in_folder = path.is_file() and not path.is_relative_to("/dev")
        machine = Machine(path.parent if in_folder else Path(), os.environ)
        manifest = read_manifest(read_input(options["file"]), machine)
        address = f"{manifest.workspace}/{manifest.server}"
        if options["url"]:
            from servers.commands.remote import Remote

            changes = Remote(options["url"], address).apply(manifest, dry_run=options["dry_run"])
        else:
            changes = apply(COMMAND_LINE, manifest, dry_run=options["dry_run"]).changes
        self.report(changes, address, summary(changes), dry_run=options["dry_run"])
