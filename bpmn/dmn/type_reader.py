"""Item definitions, read into types."""

from lxml.etree import _Element as Element

from bpmn.dmn.source import Source, children
from bpmn.dmn.types import BASES, ItemType
from bpmn.feel.limits import NESTING_MAX
from bpmn.feel.syntax import Type


class Types:
    def __init__(self, source: Source, imported: dict[str, ItemType]) -> None:
        self.source = source
        elements = {item.get("name", ""): item for item in children(source.root, "itemDefinition") if item.get("name")}
        self.own = {name: ItemType(name) for name in elements}
        self.known = imported | self.own
        source.types |= {name: as_feel(known) for name, known in self.known.items()}
        for name, element in elements.items():
            self.fill(self.own[name], element)
        for name, element in elements.items():
            base: ItemType | str = self.own[name]
            for _ in range(NESTING_MAX):
                base = base.base if isinstance(base, ItemType) else base
            if isinstance(base, ItemType):
                source.refuse(element, f"the type {name} is based on itself, or on more than {NESTING_MAX} others")
                self.own[name].base = "Any"

    def named(self, element: Element | None, reference: str | None = None) -> ItemType | None:
        """The type that an element's `typeRef` names. DMN 1.1 writes it with an XML prefix."""
        reference = (reference or ("" if element is None else element.get("typeRef", ""))).strip()
        name = reference.rpartition(":")[2]
        if element is None or name in ("", "Any"):
            return None
        if known := self.known.get(reference.replace(":", ".")) or self.known.get(name):
            return known
        if name.removeprefix("feel.") in BASES:
            return ItemType(name, BASES[name.removeprefix("feel.")])
        self.source.warn(element, f"the type {reference} is not defined, so any value is taken; define or import it")
        return None

    def enforced(self, element: Element | None) -> ItemType | None:
        return None if self.source.is_loose else self.named(element)

    def fill(self, item: ItemType, element: Element) -> ItemType:
        item.is_list = element.get("isCollection") == "true"
        item.base = self.named(element, element.findtext("{*}typeRef")) or "Any"
        for component in children(element, "itemComponent"):
            name = component.get("name", "")
            item.base, item.components[name] = "context", self.fill(ItemType(name), component)
        for function in children(element, "functionItem"):
            item.base, item.returns = "function", self.named(function, function.get("outputTypeRef"))
        item.allowed = self.source.listed(element.find("{*}allowedValues"))
        item.constraint = self.source.listed(element.find("{*}typeConstraint"))
        return item


def as_feel(item: ItemType) -> Type:
    """`instance of` asks about structure, not allowed values."""
    return Type(item.name, check=lambda value: item.fault(value, limits=False) is None)
