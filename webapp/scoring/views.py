"""All models, and one model with its versions."""

from dataclasses import dataclass
from functools import cached_property

from django.http import HttpResponse
from django.shortcuts import render

from orchestrator.catalog.models import ModelVersion
from orchestrator.rollout import figures, following, overview
from orchestrator.scoring.versions import model_names
from webapp.pages.areas import SCORING
from webapp.pages.entry import Request, page
from webapp.scoring.training_views import training_of

# Each costs a read of its model.
VERSIONS_WITH_FIGURES = 8


@dataclass(frozen=True)
class Row:
    standing: overview.Standing
    version: ModelVersion
    has_figures: bool = True

    @property
    def role(self) -> str:
        return self.standing.role_of(self.version)

    @cached_property
    def figures(self) -> figures.Figures | None:
        return figures.figures_of(self.version) if self.has_figures or self.role else None


def frame(key: str = "") -> dict[str, object]:
    """For every page. The scheduler counts new scores within seconds, and a page does a little of that itself."""
    behind = 0 if following.catch_up(2) else following.scores_waiting()
    return {"model_names": model_names(), "key": key, "behind": behind}


@page(SCORING.roles)
def models(request: Request) -> HttpResponse:
    context = frame()
    rows = [Row(standing, standing.live or standing.versions[0]) for standing in overview.standings()]
    return render(request, "scoring/models.html", context | {"rows": rows})


@page(SCORING.roles)
def model(request: Request, key: str) -> HttpResponse:
    context, standing = frame(key), overview.standing_of(key)
    rows = [Row(standing, version, at < VERSIONS_WITH_FIGURES) for at, version in enumerate(standing.versions)]
    live = next((row for row in rows if row.role == "live"), None)
    context |= {"standing": standing, "rows": rows, "live": live, "changes": overview.changes_to(key)}
    return render(request, "scoring/model.html", context | training_of(key))
