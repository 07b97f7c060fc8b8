"""The Django project: settings, pages, APIs and commands. It translates and renders, and decides nothing."""
