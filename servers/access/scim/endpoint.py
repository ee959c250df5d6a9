"""Answers one workspace's SCIM requests. scim2-server speaks the protocol, and this is its storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from scim2_models import (
    InvalidValueException,
    NotFoundException,
    ResourceType,
    SCIMException,
    TooManyException,
    UniquenessException,
)
from scim2_models.path import CompareOperator, Comparison, LogicalExpr, LogicalOperator, ValuePath
from scim2_server.handler import ScimHandler
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse
from scim2_server.service import ScimService
from scim2_server.storage import ScimStorage, SearchPage

from servers.access.scim import member_patches, people, schemas
from servers.access.scim.collections import Groups, Users, public_ids
from servers.accounts import workspaces
from servers.accounts.actors import Actor
from servers.accounts.models import Workspace
from servers.core.errors import Conflict, Refused

# The most resources that a filter is tried on, after the database has narrowed them down.
FILTERED_RESOURCES = 2_000


class _Service(ScimService):
    def patch_response(self, base_url: str, resource: Any, response_parameters: Any) -> ScimResponse:
        """Okta reads the changed user from the answer. A group's members would be too many to send."""
        if isinstance(resource, schemas.Group):
            return super().patch_response(base_url, resource, response_parameters)
        return self.replacement_response(base_url, resource, response_parameters)


service = _Service(schemas.PROVIDER)


def answer(actor: Actor, workspace: Workspace, request: ScimRequest) -> ScimResponse:
    try:
        return _Handler(actor, workspace, request).handle(request)
    except Conflict as conflict:
        return service.error_response(UniquenessException(detail=str(conflict)))
    except Refused as refusal:
        return service.error_response(InvalidValueException(detail=str(refusal)))
    except SCIMException as error:
        return service.error_response(error)


class _Handler(ScimHandler):
    def __init__(self, actor: Actor, workspace: Workspace, request: ScimRequest) -> None:
        super().__init__(service, _Storage(actor, workspace))
        self._wants_group_back = "attributes" in request.query or "excludedAttributes" in request.query
        self._actor = actor
        self._workspace = workspace

    def patch_resource(
        self, resource_type: ResourceType, resource_id: str, patch_op: Any, conditions: Any
    ) -> Any:
        """Adding one person to a group of thousands reads none of the others."""
        if resource_type.name == "Group":
            member_patches.name_by_id_alone(patch_op.operations)
            touched = member_patches.members_touched(patch_op.operations)
            if touched and not self._wants_group_back:
                partial = ScimHandler(service, _Storage(self._actor, self._workspace, public_ids(touched)))
                return partial.patch_resource(resource_type, resource_id, patch_op, conditions)
        return super().patch_resource(resource_type, resource_id, patch_op, conditions)


class _Storage(ScimStorage):
    def __init__(self, actor: Actor, workspace: Workspace, only_members: list[UUID] | None = None) -> None:
        self._workspace = workspace
        self._collections: dict[str | None, Any] = {
            "User": Users(actor, workspace),
            "Group": Groups(actor, workspace, only_members),
        }

    @contextmanager
    def operation(self) -> Iterator[None]:
        """Requests take turns, so that two changes to one group's members both hold."""
        with transaction.atomic():
            workspaces.lock(self._workspace)
            people.list_new_members(self._workspace)
            yield

    def _record(self, resource_type: ResourceType, resource_id: str | None) -> Any:
        rows = self._collections[resource_type.name].rows()
        record = rows.filter(public_id__in=public_ids([resource_id])).first()
        if record is None:
            raise NotFoundException(detail=f"There is no {resource_type.name} with this id.")
        return record

    def get(self, resource_type: ResourceType, resource_id: str, *, response_parameters: Any = None) -> Any:
        record = self._record(resource_type, resource_id)
        with_members = response_parameters is None or _wants_members(response_parameters)
        return self._collections[resource_type.name].resource(record, with_members=with_members)

    def create(self, resource_type: ResourceType, resource: Any) -> Any:
        collection = self._collections[resource_type.name]
        return collection.resource(collection.save(resource, None), with_members=True)

    def update(
        self, resource_type: ResourceType, resource: Any, *, expected_version: str | None = None
    ) -> Any:
        collection = self._collections[resource_type.name]
        record = collection.save(resource, self._record(resource_type, resource.id))
        return collection.resource(record, with_members=True)

    def delete(
        self, resource_type: ResourceType, resource_id: str, *, expected_version: str | None = None
    ) -> None:
        self._collections[resource_type.name].delete(self._record(resource_type, resource_id))

    def search(
        self, resource_types: list[ResourceType], search_request: Any, *, position: Any = None
    ) -> SearchPage:
        total = 0
        page: list[Any] = []
        for resource_type in resource_types:
            collection = self._collections[resource_type.name]
            start = max(0, search_request.start_index - 1 - total)
            count, resources = _search(collection, search_request, start, search_request.count - len(page))
            total += count
            page += resources
        return SearchPage(total, page)


def _search(collection: Any, request: Any, start: int, count: int) -> tuple[int, list[Any]]:
    """How many resources match, and one page of them."""
    with_members = _wants_members(request)
    if request.filter is None:
        total = collection.rows().count()
        rows = collection.rows()[start : start + count] if start < total else []
        return total, [collection.resource(row, with_members=with_members) for row in rows]
    rows = collection.rows().filter(_narrowing(collection, request.filter.ast)).distinct()
    if rows.count() > FILTERED_RESOURCES:
        raise TooManyException(detail="Filter by userName, externalId, emails, displayName or id, with eq.")
    with_members = with_members or "members" in request.filter.lower()
    resources = (collection.resource(row, with_members=with_members) for row in rows)
    found = [resource for resource in resources if request.filter.match(resource)]
    return len(found), found[start : start + count]


def _narrowing(collection: Any, node: Any, within: str = "") -> Q:
    """Holds for at least the rows that match the filter. The library then decides on each of those."""
    if isinstance(node, LogicalExpr) and node.op == LogicalOperator.and_:
        return Q(*(_narrowing(collection, term, within) for term in node.terms))
    if isinstance(node, ValuePath):
        return _narrowing(collection, node.val_filter, node.attr_path.attr)
    if not (isinstance(node, Comparison) and node.op == CompareOperator.eq and isinstance(node.value, str)):
        return Q()
    attribute = ".".join(filter(None, [within, node.attr_path.attr, node.attr_path.sub_attr])).lower()
    if "\0" in node.value:
        return Q(pk=None)
    if attribute == "id":
        return Q(public_id__in=public_ids([node.value]))
    if attribute == "externalid":
        return Q(external_id=node.value)
    narrowing: Q = collection.equal(attribute, node.value)
    return narrowing


def _wants_members(parameters: Any) -> bool:
    if parameters.attributes:
        return any("members" in str(path).lower() for path in parameters.attributes)
    return "members" not in [str(path).lower() for path in parameters.excluded_attributes or []]
