"""Who did what to the installation, and why. What happened inside an instance is in that instance's history."""
