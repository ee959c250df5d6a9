"""A SCIM token goes on working when its maker goes, but never for them, and the owners are told."""

import pytest
from django.core import mail
from django.test import override_settings

from servers.accounts.actors import COMMAND_LINE, Actor
from servers.accounts.models import Role
from servers.accounts.operating import suspend
from servers.accounts.users import create_user
from servers.accounts.workspaces import remove_member, set_role
from servers.api.tokens import create_scim_token, revoke_token
from servers.dashboard.shared.links import url_for
from tests.access.scim.test_members import role_of
from tests.accounts.helpers import visitor
from tests.fixtures.sites import PASSWORD
from tests.support.instance import wait_for


@pytest.fixture
def maker(site, directory):
    """An owner at the workspace's domain, who made the token that `directory` uses."""
    user = create_user(f"admin@{directory.domain}", PASSWORD)
    set_role(site.actor, site.workspace, user, Role.OWNER)
    directory.token = create_scim_token(Actor.for_user(user), site.workspace, "okta")[1]
    return user


def test_it_goes_on_for_others_and_cannot_bring_its_maker_back(site, directory, maker):
    record, colleague = directory.user(maker.email), site.member("member")
    directory.set_active(record, False)
    assert "new SCIM token" in directory.set_active(record, True, status=400)["detail"]
    directory.patch(record, {"op": "replace", "path": "userName", "value": "renamed"})
    directory.set_active(record, True, status=400)
    assert role_of(site, maker) is None
    theirs = directory.user(colleague.email)
    directory.set_active(theirs, False)
    assert role_of(site, colleague) is None
    directory.set_active(theirs, True)
    assert role_of(site, colleague) == "member"
    directory.token = create_scim_token(site.actor, site.workspace, "new")[1]
    directory.set_active(record, True)
    assert role_of(site, maker) == "member"


def test_it_leaves_no_record_to_wait_for_its_makers_sign_on(site, directory, maker):
    remove_member(site.actor, site.workspace, maker)
    directory.user(maker.email.upper(), status=400)
    directory.user("other-name", emails=[{"value": maker.email}], status=400)
    assert not site.workspace.scim_users.filter(addresses__contains=[maker.email]).exists()


def test_it_puts_a_demoted_maker_in_no_group_and_can_still_remove_them(site, directory, maker):
    record, colleague = directory.user(maker.email), directory.user(site.member("member").email)
    directory.group("before", record)
    set_role(site.actor, site.workspace, maker, Role.MEMBER)
    assert [each["value"] for each in directory.group("after", record, colleague)["members"]] == [
        colleague["id"]
    ]
    directory.patch(record, {"op": "replace", "path": "displayName", "value": "Ada"})
    assert [group.name for group in site.workspace.groups.filter(members__membership__user=maker)] == [
        "before"
    ]
    directory.set_active(record, False)
    assert role_of(site, maker) is None


@pytest.mark.parametrize("how", ["removed", "demoted", "suspended"])
@override_settings(MAIL_IS_SET_UP=True)
def test_the_owners_are_told_to_replace_it(site, directory, maker, how):
    browser = visitor(site.owner)

    def warnings():
        pages = [
            browser.get(url_for(name, site.workspace)).text for name in ("members", "joining", "api_tokens")
        ]
        return [f"{maker.email} made the SCIM token “okta”" in page for page in pages]

    assert warnings() == [False] * 3
    assert "“okta”" in browser.get(url_for("member_remove", site.workspace, user_id=maker.pk)).text
    if how == "removed":
        directory.set_active(directory.user(maker.email), False)
    elif how == "demoted":
        set_role(site.actor, site.workspace, maker, Role.EDITOR)
    else:
        suspend(COMMAND_LINE, maker)
    assert warnings() == [True] * 3
    assert "okta" not in visitor(site.member("viewer")).get(url_for("members", site.workspace)).text
    told = wait_for(lambda: [each for each in mail.outbox if maker.email in each.body], "the mail")
    assert [each.to for each in told] == [[site.owner.email]]
    revoke_token(site.actor, site.workspace, "okta")
    assert warnings() == [False] * 3
