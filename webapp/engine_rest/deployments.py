"""Deployments and their files."""

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse

from bpmn.errors import NotFound
from orchestrator import solutions
from orchestrator.catalog.models import Deployment, File, Kind, Version
from orchestrator.people.actors import Actor, Role
from orchestrator.processes.keys import check_keys
from orchestrator.solutions import Renew
from webapp.engine_rest import definitions, times
from webapp.engine_rest.filters import EVERYTHING, UNTENANTED, flag, keyed, named, timed, where
from webapp.engine_rest.listing import Stored, nulls
from webapp.engine_rest.reading import Given, Invalid
from webapp.engine_rest.routes import DESIGNERS, Json, route
from webapp.pages.downloads import download

# The release whose API is followed. Clients decide by it what they may ask.
VERSION = "7.23.0"


@route("GET version", roles=tuple(Role))
def version() -> Json:
    return {"version": VERSION}


def shape(deployment: Deployment) -> Json:
    return {
        "id": str(deployment.id),
        "name": deployment.solution,
        "source": deployment.source or None,
        "deploymentTime": times.written(deployment.deployed_at),
        "tenantId": None,
        "links": [],
    }


DEPLOYMENTS = Stored(
    rows=lambda actor, given: Deployment.objects.all(),
    shape=shape,
    filters={
        **keyed("id", "id"),
        **named("name", "solution"),
        **UNTENANTED,
        "source": where("source"),
        "withoutSource": flag(where("source")("")),
        "includeDeploymentsWithoutTenantId": flag(EVERYTHING),
        "before": timed("deployed_at", "lt"),
        "after": timed("deployed_at", "gt"),
    },
    sorts={"id": "id", "name": "solution", "deploymentTime": "deployed_at"},
)
DEPLOYMENTS.serve("deployment", DESIGNERS, "GET")


class Creation(Given, frozen=True, rename="kebab"):
    deployment_name: str = ""
    deployment_source: str = ""
    enable_duplicate_filtering: bool = False
    deploy_changed_only: bool = False

    @property
    def renew(self) -> Renew:
        if self.deploy_changed_only:
            return Renew.CHANGED_FILES
        return Renew.ALL_IF_A_FILE_CHANGED if self.enable_duplicate_filtering else Renew.ALL


@route("POST deployment/create", roles=DESIGNERS)
def create(actor: Actor, given: Creation, files: list[UploadedFile]) -> Json:
    check_keys(deployment_name=given.deployment_name, deployment_source=given.deployment_source)
    contents = {str(file.name): file.read() for file in files}
    if not files or len(contents) < len(files):
        raise Invalid("send one or more files as multipart/form-data, each with a file name of its own")
    solution = solutions.from_files(contents, given.deployment_name or None)
    deployed = solutions.deploy(solution, actor, source=given.deployment_source, renew=given.renew)
    return {
        **shape(deployed.deployment),
        **nulls("deployedCaseDefinitions deployedDecisionRequirementsDefinitions"),
        "deployedProcessDefinitions": by_id(deployed.new_versions, Kind.PROCESS),
        "deployedDecisionDefinitions": by_id(deployed.new_versions, Kind.DECISION),
    }


def by_id(versions: list[Version], kind: Kind) -> Json | None:
    shapes = (definitions.shape(version) for version in versions if version.kind == kind)
    return {each["id"]: each for each in shapes} or None


@route("GET deployment/<id>", roles=DESIGNERS)
def get(actor: Actor, id: int) -> Json:
    return shape(DEPLOYMENTS.one(actor, id, "deployment"))


class Deletion(Given, frozen=True):
    cascade: bool = False
    # Neither listeners nor mappings ever run on a deletion.
    skip_custom_listeners: bool = False
    skip_io_mappings: bool = False


@route("DELETE deployment/<id>")
def delete(actor: Actor, id: int, given: Deletion) -> None:
    solutions.remove(id, actor, cascade=given.cascade)


def resource_shape(file: File) -> Json:
    return {"id": str(file.id), "name": file.name, "deploymentId": str(file.deployment_id)}


def file_of(deployment: int, id: int) -> File:
    file = File.objects.filter(deployment=deployment, id=id).first()
    if file is None:
        raise NotFound(f"the deployment {deployment} has no resource {id}")
    return file


@route("GET deployment/<id>/resources", roles=DESIGNERS)
def resources(actor: Actor, id: int) -> list[Json]:
    return [resource_shape(file) for file in DEPLOYMENTS.one(actor, id, "deployment").files.order_by("name")]


@route("GET deployment/<id>/resources/<file>", roles=DESIGNERS)
def resource(id: int, file: int) -> Json:
    return resource_shape(file_of(id, file))


@route("GET deployment/<id>/resources/<file>/data", roles=DESIGNERS)
def resource_data(id: int, file: int) -> HttpResponse:
    found = file_of(id, file)
    return download(bytes(found.blob.content), found.name)
