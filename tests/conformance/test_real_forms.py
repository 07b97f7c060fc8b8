from bpmn.feel import from_json, to_json
from bpmn.forms import read_form
from bpmn.forms.json_schema import from_json_schema
from tests.support.programs import shared


def test_every_wild_form_file_is_read():
    paths = sorted(shared("corpora/wild").rglob("*.form"))

    assert len(paths) > 20
    assert all(read_form(path.name, path.read_bytes()).fields for path in paths)


def test_each_property_of_a_wild_json_schema_gets_a_field_or_a_warning():
    paths = sorted(shared("corpora/wild/spiff").rglob("*[-_]schema.json"))
    schemas = {path: schema for path in paths if "properties" in (schema := from_json(path.read_text()))}
    assert len(schemas) > 30
    for path, schema in schemas.items():
        ui, warnings = path.with_name(path.name.replace("schema.json", "uischema.json")), []

        converted = from_json_schema("a", schema, from_json(ui.read_text()) if ui.exists() else None, warnings.append)

        asked = read_form(path.name, to_json(converted).encode()).reads
        assert asked | {warning.split()[0] for warning in warnings} >= set(schema["properties"]), path
