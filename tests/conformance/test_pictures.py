import pytest
from lxml import etree

from bpmn.errors import InvalidFiles
from bpmn.pictures import to_svg, with_layout
from bpmn.pictures.document import Document, id_of, is_true, nodes_in
from bpmn.xml import parse_xml
from tests.support.browser import chromium
from tests.support.pictures import faults, undrawn, without_layout
from tests.support.programs import ROOT, shared

# Shows a file in the pages' own viewer, and gives the ids of what is on the screen.
SHOW = """async (given) => {
  const element = document.createElement("process-diagram");
  element.innerHTML = '<script type="application/json"></script><div class="canvas"></div><p class="empty" hidden></p>';
  element.firstChild.textContent = JSON.stringify(given);
  document.body.replaceChildren(element);
  await (element.drawn = element.draw());
  return [...element.querySelectorAll(".djs-element")].map((shape) => shape.dataset.elementId);
}"""


def well_formed(corpus):
    for path in sorted(shared(f"corpora/{corpus}").rglob("*.bpmn*")):
        try:
            parse_xml(path.name, path.read_bytes())
        except InvalidFiles:
            continue
        yield f"{path.parent.name}/{path.name}", path.read_bytes()


def nodes_to_show(xml):
    """bpmn-js draws an expanded call activity empty, whatever the file puts inside."""
    document = Document("", xml.encode())
    drawn = document.drawn_on(document.planes()[0])
    called = {
        document.find(document.by_id[id].get("calledElement")) for id in drawn if is_true(drawn[id], "isExpanded")
    }
    processes = (process for process in document.root.iter("{*}process") if process not in called)
    return {id_of(node) for process in processes for tag in process.iter() for node in nodes_in(tag)}


def ids_in(svg):
    return {group.get("data-element") for group in etree.fromstring(svg).iter("{*}g")}


@pytest.mark.parametrize("corpus", ["miwg", "wild"])
def test_every_node_and_flow_of_every_file_is_drawn(corpus):
    files = dict(well_formed(corpus))

    missing = {name: ids for name, content in files.items() if (ids := undrawn(with_layout(name, content)))}

    assert (missing, [name for name in files if not ids_in(to_svg(name, files[name]))]) == ({}, [])
    assert len(files) >= 140


@pytest.mark.parametrize("corpus", ["miwg", "wild"])
def test_without_its_own_layout_each_file_gets_a_sound_one(corpus):
    found = {name: list(faults(with_layout(name, without_layout(content)))) for name, content in well_formed(corpus)}

    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.parametrize("prepare", [bytes, without_layout], ids=["as it is", "laid out by us"])
def test_the_viewer_displays_each_miwg_file(prepare):
    missing = {}
    with chromium() as browser:
        page = browser.new_page()
        page.add_script_tag(path=ROOT / "webapp/static/diagram.js", type="module")
        page.wait_for_function("Boolean(customElements.get('process-diagram'))")
        for name, original in well_formed("miwg"):
            content = prepare(original)
            xml = with_layout(name, content)
            shown = page.evaluate(SHOW, {"xml": xml, "process": "", "marks": {}})
            unseen = (nodes_to_show(xml) & ids_in(to_svg(name, content))).difference(shown)
            if unseen or not shown:
                missing[name] = unseen

    assert missing == {}
