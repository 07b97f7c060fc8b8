"""Lists of tasks for those who work or oversee them: queues, saved views, bulk actions, the team's figures and mail."""
