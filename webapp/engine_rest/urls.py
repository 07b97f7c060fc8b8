"""Each of these modules declares its own routes."""

from webapp.engine_rest import (  # noqa: F401
    activities,
    decision_history,
    decisions,
    definitions,
    deployments,
    events,
    external_tasks,
    fetching,
    history,
    incidents,
    instances,
    jobs,
    past_variables,
    routes,
    tasks,
    variables,
)

urlpatterns = routes.patterns()
