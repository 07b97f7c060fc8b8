"""Every page, API call and command, on an installation and on one ten times as large."""
