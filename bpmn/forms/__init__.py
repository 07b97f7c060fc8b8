"""form-js forms: reading them, and checking on the server what a browser says that a person entered."""

from bpmn.forms.form import Form, InvalidAnswers
from bpmn.forms.reader import read_form

__all__ = ["Form", "InvalidAnswers", "read_form"]
