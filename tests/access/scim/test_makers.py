"""A SCIM token only takes access away once its maker is no longer an owner, and the owners are told."""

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


@pytest.fixture(params=["removed", "demoted", "suspended"])
def lose_maker(request, site, maker):
    return {
        "removed": lambda: remove_member(site.actor, site.workspace, maker),
        "demoted": lambda: set_role(site.actor, site.workspace, maker, Role.EDITOR),
        "suspended": lambda: suspend(COMMAND_LINE, maker),
    }[request.param]


@pytest.fixture
def demote(site, maker):
    return lambda: set_role(site.actor, site.workspace, maker, Role.MEMBER)


def replacing(path, value):
    return {"op": "replace", "path": path, "value": value}


def adding(record):
    return {"op": "add", "path": "members", "value": [{"value": record["id"]}]}


def removing(record):
    return {"op": "remove", "path": f'members[value eq "{record["id"]}"]'}


def members_of(site, name):
    group = site.workspace.groups.get(name=name)
    return set(group.members.values_list("membership__user__email", flat=True))


def test_it_still_removes_people_and_adds_nobody_until_it_is_replaced(site, directory, lose_maker):
    colleague, other = site.member("member"), site.member("owner")
    record, others = directory.user(colleague.email), directory.user(other.email)
    lose_maker()
    directory.set_active(record, False)
    directory("DELETE", directory.path(others))
    assert "new SCIM token" in directory.set_active(record, True, status=400)["detail"]
    directory.user(f"accomplice@{directory.domain}", status=400)
    assert (role_of(site, colleague), role_of(site, other)) == (None, None)
    directory.token = create_scim_token(site.actor, site.workspace, "new")[1]
    directory.set_active(record, True)
    assert role_of(site, colleague) == "member"


def test_it_cannot_remove_the_last_owner(site, directory, lose_maker):
    record = directory.user(site.owner.email)
    lose_maker()
    assert "must keep an owner" in directory.set_active(record, False, status=400)["detail"]
    directory.patch(record, replacing("active", False), replacing("userName", "renamed"), status=400)
    directory("DELETE", directory.path(record), status=400)
    assert role_of(site, site.owner) == "owner"
    assert directory("GET", directory.path(record))["active"] is True


def test_it_cannot_bring_its_maker_back_and_can_still_remove_them(site, directory, maker, demote):
    record = directory.user(maker.email)
    demote()
    directory.set_active(record, False)
    directory.set_active(record, True, status=400)
    assert role_of(site, maker) is None


@pytest.mark.parametrize(
    "change",
    [
        replacing("userName", "renamed"),
        replacing("externalId", "another"),
        replacing("emails", [{"value": "accomplice@elsewhere.local"}]),
    ],
)
def test_it_cannot_point_a_record_at_someone_else(directory, demote, change):
    waiting = directory.user(f"ada@{directory.domain}")
    demote()
    assert "Nothing was changed" in directory.patch(waiting, change, status=400)["detail"]
    assert directory("GET", directory.path(waiting)) == waiting
    assert directory.patch(waiting, replacing("displayName", "Ada"))["displayName"] == "Ada"


def test_it_cannot_delete_the_inactive_record_that_keeps_someone_from_joining(directory, demote):
    record = directory.user(f"ada@{directory.domain}", active=False)
    demote()
    directory("DELETE", directory.path(record), status=400)
    assert directory("GET", directory.path(record))["active"] is False


def test_a_deactivation_holds_though_the_rest_of_its_request_is_refused(site, directory, demote):
    colleague = site.member("member")
    record = directory.user(colleague.email)
    demote()
    refusal = directory.patch(record, replacing("userName", "gone"), replacing("active", False), status=400)
    assert "was deactivated" in refusal["detail"]
    assert role_of(site, colleague) is None
    assert directory("GET", directory.path(record))["userName"] == colleague.email


def test_it_takes_people_out_of_groups_and_puts_nobody_in(site, directory, demote):
    ada, bob, eve, outsider = (directory.user(site.member("member").email) for _ in range(4))
    group = directory.group("admins", ada, bob, eve)
    demote()
    directory.group("new", status=400)
    for change in (adding(outsider), replacing("displayName", "renamed")):
        assert "Nothing was changed" in directory.patch(group, change, status=400)["detail"]
    directory.patch(group, removing(ada))
    assert "were removed" in directory.patch(group, adding(outsider), removing(bob), status=400)["detail"]
    assert members_of(site, "admins") == {eve["userName"]}
    directory.patch(group, replacing("members", [{"value": outsider["id"]}]), status=400)
    assert members_of(site, "admins") == set()
    directory("DELETE", directory.path(group))
    assert not site.workspace.groups.exists()


@override_settings(MAIL_IS_SET_UP=True)
def test_the_owners_are_told_to_replace_it(site, maker, lose_maker):
    browser = visitor(site.owner)

    def warnings():
        pages = [
            browser.get(url_for(name, site.workspace)).text for name in ("members", "joining", "api_tokens")
        ]
        return [f"{maker.email} made the SCIM token “okta”" in page for page in pages]

    assert warnings() == [False] * 3
    assert "“okta”" in browser.get(url_for("member_remove", site.workspace, user_id=maker.pk)).text
    lose_maker()
    assert warnings() == [True] * 3
    assert "okta" not in visitor(site.member("viewer")).get(url_for("members", site.workspace)).text
    told = wait_for(lambda: [each for each in mail.outbox if maker.email in each.body], "the mail")
    assert [each.to for each in told] == [[site.owner.email]]
    revoke_token(site.actor, site.workspace, "okta")
    assert warnings() == [False] * 3
