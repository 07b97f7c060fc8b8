"""Element templates for the built-in topics and the task properties, in the format of Camunda Modeler."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]

GROUP = "casewright"
SCHEMAS = {
    8: "https://unpkg.com/@camunda/zeebe-element-templates-json-schema/resources/schema.json",
    7: "https://unpkg.com/@camunda/element-templates-json-schema/resources/schema.json",
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    help: str
    takes: Literal["text", "expression", "name"] = "text"
    """Text may also be given as an expression. A name may not."""
    required: bool = False
    value: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    description: str
    inputs: tuple[Field, ...]
    header: Field | None = None
    context: str = ""
    """The variable whose members the inputs are, if they are not variables themselves."""
    sample: str = ""
    """Such a context. Camunda 7 cannot map a member, so it takes the whole."""


@dataclass(frozen=True)
class Settings:
    id: str
    title: str
    description: str
    elements: tuple[str, ...]
    fields: tuple[Field, ...]


FEATURES = Field("features", "Features", "From Compute features", "expression", True, "features")
TIMEOUT = Field("timeout_s", "Timeout in seconds", "How long to wait for the answer", "expression")
CALENDAR = Field("calendar", "Calendar", "office for office.calendar.yaml. Durations are then working time.")

TOPICS = (
    Topic(
        "features",
        "Compute features",
        "Sets features from an event's windows.",
        (Field("event", "Event", "A logged event", "expression", True, "event"),),
        Field("feature_set", "Feature set", "From a rule file. Needed if the event's type has several.", "name"),
    ),
    Topic(
        "score",
        "Score with a model",
        "Sets score, prediction and model_version.",
        (FEATURES,),
        Field("model", "Model", "The name of its file, without .zip", "name", True),
    ),
    Topic(
        "explain",
        "Explain a score",
        "Sets reasons: the features that weighed most.",
        (FEATURES, Field("model_version", "Model version", "As the score set it", "expression", True, "model_version")),
    ),
    Topic(
        "emit",
        "Log events",
        "Appends events to the log.",
        (Field("events", "Events", 'A list, such as [{type: "CardBlocked", card: card}]', "expression", True),),
    ),
    Topic(
        "documents",
        "Read documents",
        "Sets documents: the current versions that concern a party, or that it reported.",
        (
            Field("type", "Type of document", "From a rule file", required=True),
            Field("party", "Party", "", required=True),
            Field("since", "Since", "A date. Periods that end before it are left out.", "expression"),
            Field("until", "Until", "A date. Periods that start after it are left out.", "expression"),
        ),
        context="lookup",
        sample='{type: "RevenueReport", party: party}',
    ),
    Topic(
        "kafka",
        "Publish to Kafka",
        "Sends one record, at least once.",
        (
            Field("topic", "Kafka topic", "It must exist", required=True),
            Field("value", "Value", "Sent as JSON", "expression", True),
            Field("key", "Key", "Records with one key keep their order"),
        ),
        context="kafka",
        sample='{topic: "orders", key: order.id, value: order}',
    ),
    Topic(
        "http",
        "Call a URL",
        "Sets response, with status and body.",
        (
            Field("method", "Method", "", "name", True, "GET", ("GET", "POST", "PUT", "PATCH", "DELETE")),
            Field("url", "URL", "Its host must be in CASEWRIGHT_HTTP_HOSTS", required=True),
            Field("query", "Query", "A context, such as {card: card}", "expression"),
            Field("headers", "Headers", "A context of texts", "expression"),
            Field("body", "Body", "Sent as JSON", "expression"),
            Field("credential", "Credential", "bank sends CASEWRIGHT_CREDENTIAL_BANK as Authorization", "name"),
            TIMEOUT,
        ),
        context="request",
        sample='{method: "GET", url: "https://example.com/cards", query: {card: card}}',
    ),
    Topic(
        "mail",
        "Send mail",
        "Sends a plain-text mail.",
        (
            Field("to", "To", "An address, or an expression for a list of them", required=True),
            Field("subject", "Subject", "", required=True),
            Field("text", "Text", ""),
        ),
        context="mail",
        sample='{to: customer.email, subject: "Your claim", text: "We have received it."}',
    ),
    Topic(
        "celery",
        "Call a Celery task",
        "Sets result, if there is a result backend.",
        (
            Field("task", "Task", "It must be in CASEWRIGHT_CELERY_TASKS", required=True),
            Field("args", "Arguments", "A list", "expression"),
            Field("kwargs", "Keyword arguments", "A context", "expression"),
            Field("queue", "Queue", ""),
            TIMEOUT,
        ),
        context="call",
        sample='{task: "billing.charge", args: [amount]}',
    ),
)

SETTINGS = (
    Settings(
        "task",
        "Task rules",
        "Working time, escalation, four-eyes and the outcome of alerts.",
        ("bpmn:UserTask",),
        (
            CALENDAR,
            Field("escalateTo", "Escalate to", "Groups, with commas, that get it once it is overdue", "name"),
            Field("fourEyes", "Four-eyes with", "Ids of the tasks whose completers may not take this one", "name"),
            Field("fourEyesIf", "Four-eyes only if", "Without a condition it always applies", "expression"),
            Field("falsePositive", "False positive if", "A condition on the answers", "expression"),
        ),
    ),
    Settings(
        "timer",
        "Timer in working time",
        "Counts a timer's duration on a calendar.",
        ("bpmn:IntermediateCatchEvent", "bpmn:BoundaryEvent"),
        (CALENDAR,),
    ),
    Settings(
        "rows",
        "Queue rows",
        "What a queue shows. For a column, add the extension property casewright:column:LABEL.",
        ("bpmn:Process",),
        (
            Field("score", "Row score", "By default, that of the strongest alert", "expression"),
            Field("amount", "Row amount", "By default, the sum over the alerts", "expression"),
            Field("reason", "Row reason", "By default, the strongest alert's top reason", "expression"),
        ),
    ),
)


def templates_for(camunda: int) -> list[Json]:
    """For diagrams of Camunda 7 or 8."""
    return [
        *(topic_template(each, camunda) for each in TOPICS),
        *(settings_template(each, camunda) for each in SETTINGS),
    ]


def topic_template(topic: Topic, camunda: int) -> Json:
    properties = (zeebe_properties if camunda == 8 else camunda_properties)(topic)
    return heading(topic.name, topic.title, topic.description, camunda) | {
        "appliesTo": ["bpmn:Task"],
        "elementType": {"value": "bpmn:ServiceTask"},
        "properties": properties,
    }


def zeebe_properties(topic: Topic) -> list[Json]:
    found = [hidden(f"casewright.{topic.name}", type="zeebe:taskDefinition", property="type")]
    if topic.header:
        found.append(entry(topic.header, 8, type="zeebe:taskHeader", key=topic.header.name))
    if topic.context:
        # Else the members would join those of a process variable of that name, which could then steer the call.
        found.append(hidden("={}", type="zeebe:input", name=topic.context))
    for field in topic.inputs:
        found.append(entry(field, 8, type="zeebe:input", name=f"{topic.context}.{field.name}".lstrip(".")))
    return found


def camunda_properties(topic: Topic) -> list[Json]:
    found = [
        hidden("external", type="property", name="camunda:type"),
        hidden(f"casewright.{topic.name}", type="property", name="camunda:topic"),
    ]
    if topic.header:
        found.append(entry(topic.header, 7, type="camunda:inputParameter", name=topic.header.name))
    members = f"A FEEL context with {', '.join(field.name for field in topic.inputs)}"
    whole = Field(topic.context, topic.context.capitalize(), members, "expression", True, topic.sample)
    for field in [whole] if topic.context else topic.inputs:
        found.append(entry(field, 7, type="camunda:inputParameter", name=field.name, scriptFormat="feel"))
    return found


def settings_template(settings: Settings, camunda: int) -> Json:
    binding = "zeebe:property" if camunda == 8 else "camunda:property"
    return heading(settings.id, settings.title, settings.description, camunda) | {
        "appliesTo": list(settings.elements),
        "entriesVisible": True,
        "properties": [entry(each, camunda, type=binding, name=f"casewright:{each.name}") for each in settings.fields],
    }


def heading(id: str, title: str, description: str, camunda: int) -> Json:
    id = f"casewright.{id}" if camunda == 8 else f"casewright.{id}.c7"
    group = {"id": GROUP, "label": title} | ({"openByDefault": True} if camunda == 8 else {})
    return {
        "$schema": SCHEMAS[camunda],
        "id": id,
        "version": 1,
        "name": title,
        "description": description,
        "groups": [group],
    }


def hidden(value: str, **binding: str) -> Json:
    return {"type": "Hidden", "value": value, "binding": binding}


def entry(field: Field, camunda: int, **binding: str) -> Json:
    found: Json = {"label": field.label, "group": GROUP, "binding": binding}
    found["type"] = "Text" if "scriptFormat" in binding else "String"
    if field.help:
        found["description"] = field.help
    if field.value:
        found["value"] = f"={field.value}" if camunda == 8 and field.takes == "expression" else field.value
    if field.choices:
        found |= {"type": "Dropdown", "choices": [{"name": each, "value": each} for each in field.choices]}
    if field.required:
        found["constraints"] = {"notEmpty": True}
    elif camunda == 8:
        found["optional"] = True
    if camunda == 8 and field.takes != "name":
        found["feel"] = "required" if field.takes == "expression" else "optional"
    return found
