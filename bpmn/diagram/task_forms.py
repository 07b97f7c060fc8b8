"""Which form a task or a start event shows."""

from bpmn.diagram import formulas
from bpmn.diagram.model import (
    Formula,
)
from bpmn.diagram.tags import Tag


def read_form(tag: Tag) -> Formula | None:
    zeebe = formulas.attribute(tag.one("zeebe:formDefinition"), "formId", "formKey", "externalReference")
    return zeebe or formulas.attribute(tag, "camunda:formRef", "camunda:formKey")
