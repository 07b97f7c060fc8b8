"""Working calendars: reading their files, and counting working time on them."""

from bpmn.calendars.calendar import Calendar, Deadline, OutOfReach, in_words
from bpmn.calendars.reader import read_calendar

__all__ = ["Calendar", "Deadline", "OutOfReach", "in_words", "read_calendar"]
