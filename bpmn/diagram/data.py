"""Data objects, data stores and the associations that lead to them. A data object is a variable."""

from collections.abc import Iterator

from bpmn.diagram import foreign, formulas
from bpmn.diagram.model import Assignment, Constant, Element, Formula, Hook, Job, Moment, Script
from bpmn.diagram.tags import Refusal, Tag
from bpmn.errors import Rejection
from bpmn.feel import Expression, Value, from_json, parse_date_time

ASSOCIATIONS_MAX = 200


def variable_name(tag: Tag | None) -> str | None:
    """The variable that a data item, or a reference to one, stands for. SpiffArena goes by ids."""
    if tag is None:
        return None
    item = tag.file.by_id.get(tag.text) if tag.text else tag
    if item is None:
        return tag.text
    target = tag.file.by_id.get(item.get("dataObjectRef", "dataStoreRef") or "", item)
    if tag.file.is_spiff and target.kind in ("dataObject", "dataStore", "dataInput", "dataOutput"):
        return target.id
    return target.get("name") or item.get("name") or target.id


def read_associations(tag: Tag, element: Element) -> None:
    associations = tag.all("dataInputAssociation") + tag.all("dataOutputAssociation")
    if len(associations) > ASSOCIATIONS_MAX:
        raise Refusal(tag, f"an element may have {ASSOCIATIONS_MAX} data associations at most; split it")
    for association in associations:
        inwards = association.kind == "dataInputAssociation"
        sources, target = association.all("sourceRef"), association.one("targetRef")
        inside, outside = (target, next(iter(sources), None)) if inwards else (next(iter(sources), None), target)
        computes = association.all("assignment") or association.all("transformation")
        if tag.file.is_spiff and not computes:
            if _kind(outside) == "dataStoreReference":
                element.hooks += (_store_hook(association, variable_name(outside) or "", inwards),)
        elif element.loop or _kind(inside) not in ("dataInput", "dataOutput") or _kind(outside).startswith("dataStore"):
            if computes and element.loop is None and not inwards and target:
                element.outputs += (Assignment((variable_name(target) or "",), _computed(association)),)
            else:
                tag.warn("a data association here moves nothing: every element sees the variables around it")
        elif (name := variable_name(target)) and (computes or sources):
            source = _computed(association) if computes else _copy(variable_name(sources[0]) or "", name)
            if not computes and variable_name(sources[0]) == name:
                continue
            if inwards:
                element.inputs += (Assignment((name,), source, hides=False),)
            else:
                element.outputs += (Assignment((name,), source),)


def _kind(reference: Tag | None) -> str:
    found = reference.file.by_id.get(reference.text) if reference else None
    return found.kind if found else ""


def _copy(source: str, target: str) -> Expression:
    """A worker may have set the target itself."""
    reads = [((source,), False)]
    return Expression(source, lambda frame: frame[0].get(source, frame[0].get(target)), reads, metered=False)


def _computed(association: Tag) -> Formula:
    if transformation := formulas.content(association.one("transformation")):
        return transformation
    if len(association.all("assignment")) > 1:
        raise Refusal(association, "a data association may have one assignment; use a mapping for each of the others")
    written = association.one("assignment", "from")
    if written is None:
        raise Refusal(association, "this data association needs a transformation, or an assignment with a from")
    if written.text in association.file.by_id:
        return formulas.variable(variable_name(written) or "")
    if "drools:" in association.file.dialects or not written.text:
        return formulas.template(written, written.text)
    return formulas.content(written) or Constant(None)


def _store_hook(association: Tag, store: str, reads: bool) -> Hook:
    topic = foreign.topic(f"{store}.{'read' if reads else 'write'}")
    association.warn(f"the data store {store} is kept by a worker, so this becomes a job on the topic {topic.value}")
    job = Job(topic, parameters=foreign.constants(dataStore=store))
    return Hook(Moment.BEFORE_INPUTS if reads else Moment.AFTER_OUTPUTS, job, whole=True, line=association.line)


def read_interface(process: Tag, body: Element) -> None:
    """In SpiffArena a process that lists its inputs or outputs lets no others cross."""
    if process.file.is_spiff:
        body.takes = tuple(item.id for item in process.all("ioSpecification", "dataInput")) or None
        body.gives = tuple(item.id for item in process.all("ioSpecification", "dataOutput")) or None


def initial_values(container: Tag) -> Iterator[Hook]:
    """Flowable's data objects have a first value, which the variables that start the process go before."""
    for item in container.all("dataObject"):
        if (written := item.one("camunda:value")) and (name := item.get("name")):
            yield Hook(Moment.BEFORE_INPUTS, Script(_unless_set(name, _typed(item, written.text)), name))


def _unless_set(name: str, value: Value) -> Expression:
    return Expression(name, lambda frame: frame[0].get(name, value), metered=False)


def _typed(item: Tag, text: str) -> Value:
    kind = (item.get("itemSubjectRef") or "string").rpartition(":")[2].lower()
    if kind not in ("boolean", "int", "long", "double", "json", "datetime"):
        return text
    try:
        return None if not text else parse_date_time(text) if kind == "datetime" else from_json(text)
    except Rejection:
        raise Refusal(item, f"expected a value of the type {kind}, but found {text[:100]!r}") from None
