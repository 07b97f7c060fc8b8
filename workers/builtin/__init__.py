"""The topics that every installation serves. What reaches outside does so at least once, under the job's key."""

from orchestrator import scoring
from workers.builtin.celery_task import call_task
from workers.builtin.emit import emit
from workers.builtin.http import call_url
from workers.builtin.kafka import publish
from workers.builtin.mail import send_mail
from workers.handlers import handler

handler(scoring.FEATURES_TOPIC, batch=1000)(scoring.features_for)
handler(scoring.SCORE_TOPIC, batch=1000)(scoring.scores_for)
handler(scoring.EXPLAIN_TOPIC, batch=100)(scoring.reasons_for)
handler("casewright.emit")(emit)
handler("casewright.kafka", batch=1000)(publish)
handler("casewright.http")(call_url)
handler("casewright.mail")(send_mail)
handler("casewright.celery")(call_task)
