"""Tables that are not plain FEEL give what their own engine gives, or fail. They never give something else."""

import pytest

from bpmn.dmn import DmnFiles, read_decisions
from bpmn.errors import InvalidFiles
from bpmn.feel import ExpressionError
from tests.support.decisions import decision, definitions, literal, table

CAMUNDA = "http://camunda.org/schema/1.0/dmn"


def file(logic, platform=""):
    marked = f'<definitions xmlns:m="http://camunda.org/schema/modeler/1.0" m:executionPlatform="{platform}"'
    return definitions(decision("d", logic), namespace=CAMUNDA).replace(b"<definitions", marked.encode())


def result(logic, platform="", **variables):
    return read_decisions("a.dmn", file(logic, platform))[0].evaluate(variables).result


def scripted(text, language="javascript"):
    return result(literal(text, f'expressionLanguage="{language}"'), name="ann", zip="12", n=3, tags=["a"], no=None)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("zip + '3'", "123"),
        ("'no. ' + n", "no. 3"),
        ("!name", False),
        ("name ? 1 : 2", 1),
        ("!no && n > 2 && name == 'ann'", True),
        ("n === 3 && name !== 'bob' && no == null", True),
        ("tags.length + name.length", 4),
    ],
)
def test_javascript_means_what_it_means_in_javascript(text, value):
    assert scripted(text) == value


@pytest.mark.parametrize("text", ["zip == 12", "zip * 2", "no + 1", "no < 1", "name || 'x'", "tags ? 1 : 2"])
def test_where_javascript_and_groovy_would_coerce_it_fails(text):
    with pytest.raises(ExpressionError, match="write it in FEEL"):
        scripted(text, "groovy")


@pytest.mark.parametrize("text", ['"Dear $name"', r"'a\nb'", "name.replace('a', 'b')", "n eq 3", "n} and ${n"])
def test_what_only_looks_like_juel_is_refused(text):
    with pytest.raises(InvalidFiles):
        scripted(text, "groovy")


def test_camunda_7_turns_a_value_into_the_text_that_its_column_declares():
    logic = table('code => out \n "12", "true" => 5 \n - => 0')
    typed = logic.replace("<inputExpression", '<inputExpression typeRef="string"')
    typed = typed.replace("<output ", '<output typeRef="string" ')

    assert [result(typed, "Camunda Platform", code=code) for code in (12, True, "x")] == ["5", "5", "0"]
    assert read_decisions("a.dmn", file(typed, "Camunda Platform"))[0].as_spiffs.evaluate({"code": "12"}).result == 5
    assert result(typed, "Camunda Cloud", code="12") == 5
    assert result(typed.replace('"12", "true"', "&gt; 9"), "Camunda Platform", code=12) == "5"


@pytest.mark.parametrize(("text", "value"), [("sizes[0]", "s"), ("sizes[1] if n > 2 else sizes[2]", "m")])
def test_python_is_known_by_its_positions_and_choices(text, value):
    assert result(table(f"n => out \n 3 => {text}"), n=3, sizes=["s", "m"]) == value


def test_a_guess_that_a_file_is_python_is_told():
    [warning] = DmnFiles({"a.dmn": file(table("paid => out \n True => 1"))}).read("a.dmn").warnings

    assert "is read as Python, because of `True`" in warning.message


def test_a_file_that_says_it_is_for_camunda_8_is_never_python():
    with pytest.raises(ExpressionError, match="UNIQUE allows only one"):
        result(table("None => out \n 1 => 1 \n - => 2", "UNIQUE"), "Camunda Cloud", **{"None": 1})


def test_a_cell_in_javascript_does_not_make_its_file_python():
    logic = table('order["size"] => out \n 1 => 1 \n - => 2', "UNIQUE")

    with pytest.raises(ExpressionError, match="UNIQUE allows only one"):
        result(logic.replace("<inputExpression", '<inputExpression expressionLanguage="javascript"'), order={"size": 1})
