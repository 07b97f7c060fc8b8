"""The topics that every installation serves. What reaches outside does so at least once, under the job's key."""

from orchestrator import scoring
from workers.builtin.celery_task import call_task
from workers.builtin.documents import read_documents
from workers.builtin.emit import emit
from workers.builtin.http import call_url
from workers.builtin.kafka import publish
from workers.builtin.mail import send_mail
from workers.handlers import Handler, handler, registry

handler(scoring.FEATURES_TOPIC, batch=1000)(scoring.features_for)
registry[scoring.SCORE_TOPIC] = Handler(scoring.SCORE_TOPIC, scoring.scores_for, 1000, scoring.keep_scores)
handler(scoring.EXPLAIN_TOPIC, batch=100)(scoring.reasons_for)
handler("casewright.emit")(emit)
handler("casewright.documents")(read_documents)
handler("casewright.kafka", batch=1000)(publish)
handler("casewright.http")(call_url)
handler("casewright.mail")(send_mail)
handler("casewright.celery")(call_task)
