"""form-js forms: reading them, and checking on the server what a browser says that a person entered."""

from bpmn.forms.form import Form, InvalidAnswers
from bpmn.forms.reader import read_form
from bpmn.forms.sources import FormSource

__all__ = ["Form", "FormSource", "InvalidAnswers", "read_form"]
