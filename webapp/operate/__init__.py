"""The pages of admins: instances and their repair, batches, messages, workers, people, reports and retention."""
