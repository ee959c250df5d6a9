"""Upload or fetch an OpenAPI file, wait for it to be read, and pick its operations."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from servers.accounts.actors import Actor
from servers.accounts.models import Role
from servers.catalog.models import Server
from servers.core import limits
from servers.core.errors import NotFound, Refused
from servers.dashboard.imports.fields import file_field, submitted
from servers.dashboard.imports.picker import Picker
from servers.dashboard.shared.forms import line_field
from servers.dashboard.shared.guards import server_view
from servers.dashboard.shared.links import redirect_to
from servers.dashboard.shared.refusals import refusals_on
from servers.dashboard.shared.toasts import toast
from servers.importers import pending as pendings
from servers.importers.changes import summary
from servers.importers.models import State
from servers.importers.openapi.importing import Imported


class SourceForm(forms.Form):
    file = file_field("OpenAPI file", f"JSON or YAML, up to {limits.megabytes(limits.OPENAPI_BYTES)}.")
    url = line_field("https://api.example.com/openapi.json", mono=True, required=False, label="Or its URL")


@server_view(Role.EDITOR)
def start(request: HttpRequest, actor: Actor, server: Server) -> HttpResponse:
    form = SourceForm(*submitted(request))
    if form.is_valid():
        file, url = form.cleaned_data["file"], form.cleaned_data["url"]
        with refusals_on(form):
            if bool(file) == bool(url):
                raise Refused("Choose a file or give a URL, but not both.")
            if file:
                pending = pendings.start_upload(actor, server, file.name, file.read(limits.OPENAPI_BYTES + 1))
            else:
                pending = pendings.start_download(actor, server, url)
            return redirect_to("import_pick", server, import_id=pending.pk)
    return render(request, "imports/openapi.html", {"form": form, "tab": "openapi"})


@server_view(Role.EDITOR)
def progress(request: HttpRequest, actor: Actor, server: Server, import_id: int) -> HttpResponse:
    pending = pendings.get_progress(server, import_id)
    if pending.state in (State.READY, State.FAILED):
        return HttpResponse(status=204, headers={"HX-Refresh": "true"})
    return render(request, "imports/progress.html", {"pending": pending})


@server_view(Role.EDITOR)
@require_POST
def retry(request: HttpRequest, actor: Actor, server: Server, import_id: int) -> HttpResponse:
    pending = pendings.get_progress(server, import_id)
    if pending.state == State.FAILED and pending.url:
        pendings.queue(pending)
    return redirect_to("import_pick", server, import_id=import_id)


@server_view(Role.EDITOR)
def pick(request: HttpRequest, actor: Actor, server: Server, import_id: int) -> HttpResponse:
    try:
        pending = pendings.get_pending(server, "openapi", import_id)
    except NotFound:
        # A preview can arrive just after the import that it was for has finished.
        if "preview" in request.POST:
            return HttpResponse(status=204)
        raise
    if pending.state != State.READY:
        return render(request, "imports/waiting.html", {"pending": pending})
    data = request.POST if request.method == "POST" else None
    picker = Picker(actor, server, pendings.api_of(pending), request.GET.get("same_as"), data)
    if "preview" in request.POST:
        return render(request, "imports/preview.html", picker.preview())
    if picker.is_valid():
        with refusals_on(picker):
            result = picker.save()
            pending.delete()
            toast(request, f"Imported “{picker.api.title}”. {_outcome(result)}")
            return redirect_to("tools", server)
    return render(request, "imports/pick.html", {"pending": pending, "form": picker} | picker.context())


def _outcome(result: Imported) -> str:
    said = f"Tools: {summary([change for change in result.changes if change.kind == 'tool'])}."
    if left := [one.tool for one in result.conflicts if one.misfit and not one.overwritten]:
        more = f" and {len(left) - 5} more" if len(left) > 5 else ""
        said += f" Left as they were, since your edits no longer fit: {', '.join(left[:5])}{more}."
    return said
