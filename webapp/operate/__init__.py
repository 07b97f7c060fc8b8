"""The pages of admins: processes, instances and incidents."""
