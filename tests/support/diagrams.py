"""BPMN XML for tests, written the way the story goes.

    process("claim").user_task("review", on_timeout=after("PT4H").end("escalated")).end("settled").xml()

Each call adds an element after the last one. `at(id)` goes back to an element, to branch from it; `when(condition)` and
`otherwise()` describe the next flow; `to(id)` draws a flow to an element that is defined elsewhere.

Every element takes `inputs` and `outputs` ({target: "=source"}), `name`, `extensions` and `inside` (raw XML), and raw
XML `attributes`. Activities also take `boundaries` (paths from `on(...)`) and `loop` (`for_each(...)`, `repeat(...)`).
"""

import itertools
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

NAMESPACES = (
    'xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" '
    'xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="https://example.org/tests"'
)


def tag(kind, content="", /, **attributes):
    written = "".join(
        f" {name}={quoteattr(str(value).lower() if isinstance(value, bool) else str(value))}"
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{kind}{written}>{content}</{kind}>"


@dataclass(frozen=True)
class Event:
    definition: str
    declaration: str = ""


def _declared(kind, label, content="", definition=None, **attributes):
    reference = f"{kind}_{label.encode().hex()}"
    use = tag(f"{kind}EventDefinition", **{f"{kind}Ref": reference}, **(definition or {}))
    return Event(use, tag(kind, content, id=reference, **attributes))


def message(name, key=None):
    subscription = tag("extensionElements", tag("zeebe:subscription", correlationKey=key)) if key else ""
    return _declared("message", f"{name}{key or ''}", subscription, name=name)


def signal(name):
    return _declared("signal", name, name=name)


def error(code=None, **definition):
    if code is None:
        return Event(tag("errorEventDefinition", **definition))
    return _declared("error", code, definition=definition, errorCode=code)


def escalation(code=None):
    return _declared("escalation", code, escalationCode=code) if code else Event(tag("escalationEventDefinition"))


def timer(duration=None, *, date=None, cycle=None):
    form = "timeDuration" if duration else "timeDate" if date else "timeCycle"
    return Event(tag("timerEventDefinition", tag(form, escape(duration or date or cycle))))


def condition(text, **attributes):
    return Event(tag("conditionalEventDefinition", tag("condition", escape(text)), **attributes))


def compensation(activity=None, wait=None):
    return Event(tag("compensateEventDefinition", activityRef=activity, waitForCompletion=wait))


def link(name):
    return Event(tag("linkEventDefinition", name=name))


TERMINATE = Event(tag("terminateEventDefinition"))
CANCEL = Event(tag("cancelEventDefinition"))


def for_each(collection, item="item", *, sequential=False, output=None, into=None, until=None):
    settings = tag(
        "zeebe:loopCharacteristics",
        inputCollection=collection,
        inputElement=item,
        outputElement=output,
        outputCollection=into,
    )
    content = tag("extensionElements", settings) + (tag("completionCondition", escape(until)) if until else "")
    return tag("multiInstanceLoopCharacteristics", content, isSequential=sequential)


def repeat(while_=None, *, maximum=None, test_before=False):
    content = tag("loopCondition", escape(while_)) if while_ else ""
    return tag("standardLoopCharacteristics", content, loopMaximum=maximum, testBefore=test_before)


@dataclass
class Node:
    kind: str
    attributes: dict
    content: str
    body: "Path | None" = None


class Path:
    def __init__(self, key=None, name=None):
        self.key, self.name = key, name
        self.nodes, self.flows, self.declarations = [], [], set()
        self.last = self.guard = None

    def add(self, kind, id=None, *, event=None, body=None, extensions="", inside="", attributes=None, **options):
        if id is None:
            id = f"{kind}_{next(_numbers)}"
        mappings = "".join(
            tag(f"zeebe:{direction}", source=source, target=target)
            for direction in ("input", "output")
            for target, source in options.pop(f"{direction}s", {}).items()
        )
        extensions += tag("zeebe:ioMapping", mappings) if mappings else ""
        content = (tag("extensionElements", extensions) if extensions else "") + inside + options.pop("loop", "")
        if event:
            content += event.definition
            self.declarations.add(event.declaration)
        if body:
            self.declarations |= body.declarations
        boundaries = [*options.pop("boundaries", ()), options.pop("on_timeout", None)]
        handler = options.pop("undo", None)
        node = Node(kind, {"id": id, **options, **(attributes or {})}, content, body)
        if self.last:
            self.to(id)
        self.nodes.append(node)
        for path in filter(None, boundaries):
            path.nodes[0].attributes["attachedToRef"] = id
            self.include(path)
        if handler:
            self._attach_handler(id, handler)
        self.last = id
        return self

    def _attach_handler(self, id, handler):
        self.nodes.append(Node("boundaryEvent", {"id": f"{id}_undo", "attachedToRef": id}, compensation().definition))
        handler.nodes[0].attributes["isForCompensation"] = True
        self.include(handler)
        self.flows.append(("association", f"{id}_undo", handler.nodes[0].attributes["id"], None))

    def include(self, path):
        """Add the elements of another path, with no flow to them."""
        self.nodes += path.nodes
        self.flows += path.flows
        self.declarations |= path.declarations
        return self

    def at(self, id):
        self.last = id
        return self

    def when(self, text):
        self.guard = text
        return self

    def otherwise(self):
        return self.when(...)

    def to(self, id):
        self.flows.append(("sequenceFlow", self.last, id, self.guard))
        self.last, self.guard = id, None
        return self

    def start(self, id="start", event=None, **options):
        return self.at(None).add("startEvent", id, event=event, **options)

    def end(self, id=None, event=None, **options):
        return self.add("endEvent", id, event=event, **options).at(None)

    def catch(self, id, event, **options):
        return self.add("intermediateCatchEvent", id, event=event, **options)

    def throw(self, id, event=None, **options):
        return self.add("intermediateThrowEvent", id, event=event, **options)

    def task(self, id=None, **options):
        return self.add("task", id, **options)

    def service_task(self, id, topic=None, *, headers=None, retries=None, **options):
        extensions = tag("zeebe:taskDefinition", type=topic or id, retries=retries)
        if headers:
            extensions += tag(
                "zeebe:taskHeaders", "".join(tag("zeebe:header", key=k, value=v) for k, v in headers.items())
            )
        return self.add("serviceTask", id, extensions=extensions, **options)

    def user_task(self, id, *, form=None, assignee=None, users=None, groups=None, priority=None, due=None, **options):
        extensions = (
            tag("zeebe:formDefinition", formId=form)
            + tag("zeebe:assignmentDefinition", assignee=assignee, candidateUsers=users, candidateGroups=groups)
            + tag("zeebe:priorityDefinition", priority=priority)
            + tag("zeebe:taskSchedule", dueDate=due)
        )
        return self.add("userTask", id, extensions=extensions, **options)

    def script(self, id, expression, result, **options):
        extensions = tag("zeebe:script", expression=expression, resultVariable=result)
        return self.add("scriptTask", id, extensions=extensions, **options)

    def decision(self, id, decision, result, **options):
        extensions = tag("zeebe:calledDecision", decisionId=decision, resultVariable=result)
        return self.add("businessRuleTask", id, extensions=extensions, **options)

    def call(self, id, process, **options):
        return self.add("callActivity", id, extensions=tag("zeebe:calledElement", processId=process), **options)

    def subprocess(self, id, body, kind="subProcess", **options):
        return self.add(kind, id, body=body, **options)

    def event_subprocess(self, id, body, **options):
        """`body` begins with `started_by(...)`."""
        last = self.last
        return self.at(None).subprocess(id, body, triggeredByEvent=True, **options).at(last)

    def exclusive(self, id):
        return self.add("exclusiveGateway", id)

    def parallel(self, id):
        return self.add("parallelGateway", id)

    def inclusive(self, id):
        return self.add("inclusiveGateway", id)

    def event_gateway(self, id):
        return self.add("eventBasedGateway", id)

    def xml(self):
        return definitions(self)

    def content(self):
        lines, defaults, used = [], {}, set()
        for kind, source, target, guard in self.flows:
            id = f"{source}-{target}"
            while id in used:
                id += "_"
            used.add(id)
            if guard is ...:
                defaults[source] = id
            content = tag("conditionExpression", escape(guard)) if isinstance(guard, str) else ""
            lines.append(tag(kind, content, id=id, sourceRef=source, targetRef=target))
        nodes = [
            tag(
                node.kind,
                node.content + (node.body.content() if node.body else ""),
                **{"default": defaults.get(node.attributes["id"])} | node.attributes,
            )
            for node in self.nodes
        ]
        return "\n" + "\n".join(nodes + lines) + "\n"


_numbers = itertools.count(1)


def process(key, start=None, *, name=None, **start_options):
    """A process with its start event, which is called "start". `start` may be an event, such as `message(...)`."""
    return Path(key, name).start("start", start, **start_options)


def path():
    """The inside of a subprocess, or a compensation handler. It needs no start event."""
    return Path()


def started_by(event, id=None, *, interrupting=True, **options):
    return Path().start(id, event, isInterrupting=interrupting, **options)


def on(event, id=None, *, interrupting=True, **options):
    """A boundary event and what follows it."""
    return Path().add("boundaryEvent", id, event=event, cancelActivity=interrupting, **options)


def after(duration, id=None, *, interrupting=True):
    return on(timer(duration), id, interrupting=interrupting)


def definitions(*processes):
    declarations = sorted(set().union(*(each.declarations for each in processes)))
    bodies = [tag("process", each.content(), id=each.key, name=each.name, isExecutable=True) for each in processes]
    return "\n".join([f"<definitions {NAMESPACES}>", *declarations, *bodies, "</definitions>"]).encode()
