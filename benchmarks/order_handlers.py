"""For the worker that `peers` starts: plain handlers, which take one job at a time."""

from benchmarks.orders import STEPS, result_of
from workers import handler

for step in STEPS:
    handler(step)(lambda job: result_of(job.topic, job.variables))
