"""Each of these modules declares its own routes."""

from webapp.engine_rest import (  # noqa: F401
    activities,
    batches,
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
    migrating,
    past_variables,
    repairs,
    routes,
    tasks,
    variables,
)

urlpatterns = routes.patterns()
