"""Running a stored period through a draft: its own code, on a throw-away database and a virtual clock."""
