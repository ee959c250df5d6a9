from typing import Any

from django import forms
from django.http import HttpRequest


def file_field(label: str, help_text: str) -> forms.FileField:
    widget = forms.FileInput({"accept": ".json,.yaml,.yml,.txt"})
    return forms.FileField(label=label, required=False, widget=widget, help_text=help_text)


def submitted(request: HttpRequest) -> tuple[Any, ...]:
    """A form's first arguments."""
    return (request.POST, request.FILES) if request.method == "POST" else ()
