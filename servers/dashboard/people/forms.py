from django import forms

from servers.accounts.models import Role

ROLES = {
    Role.OWNER: "Everything, including members and deletion.",
    Role.EDITOR: "Builds servers, makes keys and decides on approvals.",
    Role.VIEWER: "Connects clients, and sees definitions and the log without payloads.",
    Role.MEMBER: "Only connects clients.",
}


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=Role, initial=Role.MEMBER)


class InviteForm(RoleForm):
    email = forms.EmailField(
        widget=forms.EmailInput({"placeholder": "name@example.com", "autocomplete": "off"})
    )


class EmailForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "username", "autofocus": True}))


class PasswordForm(forms.Form):
    password = forms.CharField(
        label="Choose a password",
        strip=False,
        help_text="At least 8 characters, and not a common one.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )


class SignUpForm(PasswordForm, EmailForm):
    pass
