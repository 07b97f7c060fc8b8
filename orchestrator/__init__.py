"""Every stored fact, and every command that changes one."""
