"""DMN files, written as the tables that they hold."""

from xml.sax.saxutils import escape


def entry(tag, text):
    return f"<{tag}><text>{escape(text.strip())}</text></{tag}>"


def table(text, policy="FIRST", attributes="", output=""):
    """The first line names the columns. `|` parts the cells, and `=>` the inputs from the outputs."""
    (inputs, outputs), *rows = ([side.split("|") for side in line.split("=>")] for line in text.strip().splitlines())
    parts = [f"<input>{entry('inputExpression', source)}</input>" for source in inputs]
    parts += [f'<output name="{name.strip()}">{output}</output>' for name in outputs]
    for number, (tests, results) in enumerate(rows, 1):
        cells = [entry("inputEntry", test) for test in tests] + [entry("outputEntry", result) for result in results]
        parts.append(f'\n<rule id="r{number}">{"".join(cells)}</rule>')
    return f'<decisionTable hitPolicy="{policy}" {attributes}>{"".join(parts)}</decisionTable>'


def decision(key, logic, requires=()):
    needs = (f'<informationRequirement><requiredDecision href="#{k}"/></informationRequirement>' for k in requires)
    return f'<decision id="{key}" name="{key} name">{"".join(needs)}{logic}</decision>'


def literal(text, attributes=""):
    return f"<literalExpression {attributes}><text>{escape(text)}</text></literalExpression>"


def node(tag, name, body="", type="", needs=()):
    """`needs` are links such as `#fee`, to decisions, input data or knowledge alike."""
    links = "".join(f'<informationRequirement><requiredDecision href="{to}"/></informationRequirement>' for to in needs)
    return f'<{tag} id="{name}" name="{name}"><variable name="{name}" typeRef="{type}"/>{links}{body}</{tag}>'


def knowledge(name, parameters, body, needs=()):
    """`parameters` are written as `amount: number, rate`."""
    pairs = (parameter.partition(": ") for parameter in parameters.split(", "))
    declared = "".join(f'<formalParameter name="{name}" typeRef="{type}"/>' for name, _, type in pairs)
    return node("businessKnowledgeModel", name, f"<encapsulatedLogic>{declared}{body}</encapsulatedLogic>", needs=needs)


def imports(name, namespace):
    return f'<import name="{name}" namespace="{namespace}" importType="https://www.omg.org/spec/DMN/20191111/MODEL/"/>'


def definitions(*elements, namespace="urn:test"):
    namespaces = 'xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" xmlns:c="http://camunda.org/schema/1.0/dmn"'
    return f'<definitions {namespaces} namespace="{namespace}">{"".join(elements)}</definitions>'.encode()
