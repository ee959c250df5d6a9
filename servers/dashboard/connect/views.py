"""A new key is shown in the answer to the POST that made it, so it is never kept in a session or a URL."""

from itertools import count

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from servers.access.keys import create_key, keys_of, revoke_key
from servers.accounts.actors import Actor
from servers.accounts.models import Role, User
from servers.catalog.lookups import one
from servers.catalog.models import Server
from servers.dashboard.connect.forms import KeyForm
from servers.dashboard.connect.guides import client_named, guides_context
from servers.dashboard.guards import server_view
from servers.dashboard.links import redirect_to
from servers.dashboard.paging import paged
from servers.dashboard.refusals import refusals_on
from servers.dashboard.toasts import refusals_as_toasts, toast
from servers.endpoint.models import Visit


@server_view(Role.MEMBER, post=Role.EDITOR)
def connect(request: HttpRequest, actor: Actor, server: Server) -> HttpResponse:
    key, token, chosen = None, None, request.POST.get("client") or request.GET.get("client")
    if request.method == "POST":
        with refusals_as_toasts(request):
            key, token = create_key(actor, server, _free_name(server, client_named(chosen).name))
    latest = Visit.objects.filter(server_id=server.pk).order_by("-at").first()
    return render(
        request,
        "connect/connect.html",
        {"key": key, "latest": latest} | guides_context(server, token, chosen),
    )


def _free_name(server: Server, wanted: str) -> str:
    taken = set(keys_of(server).values_list("name", flat=True))
    names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
    return next(name for name in names if name not in taken)


@server_view(Role.EDITOR)
def keys(request: HttpRequest, actor: Actor, server: Server) -> HttpResponse:
    page = paged(request, keys_of(server).reverse())
    chosen = {item_id for key in page for item_id in key.item_ids or ()}
    names = dict(server.items.filter(pk__in=chosen).values_list("pk", "key"))
    rows = [(key, [names[pk] for pk in key.item_ids or () if pk in names]) for key in page]
    makers = User.objects.filter(email__in=[key.created_by for key in page])
    gone = set(makers.exclude(memberships__workspace=server.workspace).values_list("email", flat=True))
    context = {"page": page, "rows": rows, "gone": gone, "now": timezone.now()}
    return render(request, "connect/keys.html", context)


@server_view(Role.EDITOR)
def new_key(request: HttpRequest, actor: Actor, server: Server) -> HttpResponse:
    form = KeyForm(server, request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            key, token = create_key(
                actor, server, form.cleaned_data["name"], form.chosen_scope(), form.cleaned_data["days"]
            )
            return render(request, "connect/key_created.html", {"key": key} | guides_context(server, token))
    return render(request, "connect/key_new.html", {"form": form})


@server_view(Role.EDITOR)
@require_POST
def revoke(request: HttpRequest, actor: Actor, server: Server, key_id: int) -> HttpResponse:
    key = one(keys_of(server), "There is no such key. It may be revoked already.", pk=key_id)
    revoke_key(actor, server, key.name)
    toast(request, f"Revoked “{key.name}”.")
    return redirect_to("keys", server)
