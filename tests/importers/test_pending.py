"""A file that is kept between the steps of an import."""

import pytest

from servers.core.errors import NotFound
from servers.importers import pending as pendings


def test_an_import_that_was_found_is_readable_after_another_request_finishes_it(site):
    kept = pendings.keep_manifest(site.actor, site.server, "tools.yaml", b"version: 1")
    found = pendings.get_pending(site.server, "manifest", kept.pk)
    kept.delete()
    assert pendings.manifest_of(found) == b"version: 1"
    with pytest.raises(NotFound, match="finished or expired"):
        pendings.get_pending(site.server, "manifest", found.pk)
