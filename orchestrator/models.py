"""One Django app holds every table. Each package declares its own, and Django finds them here."""

import orchestrator.audit.models
import orchestrator.cases.models
import orchestrator.catalog.models
import orchestrator.documents.models
import orchestrator.events.models
import orchestrator.learning.models
import orchestrator.measures.models
import orchestrator.monitors.models
import orchestrator.outbox.models
import orchestrator.people.models
import orchestrator.processes.models
import orchestrator.processes.models.links
import orchestrator.processes.models.unread
import orchestrator.queues.models
import orchestrator.repair.models
import orchestrator.replay.models
import orchestrator.reports.models
import orchestrator.retention.models
import orchestrator.rollout.models
import orchestrator.scoring.models
import orchestrator.solutions.drafts.models
import orchestrator.streams.models  # noqa: F401
