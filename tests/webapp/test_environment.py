import runpy

import pytest

from tests.support.programs import ROOT


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "nonsense"),
        ("DATABASE_URL", "mysql://ann:secret@127.0.0.1/cases"),
        ("DATABASE_URL", "postgresql://ann:secret#1@127.0.0.1/cases"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("CASEWRIGHT_PUBLIC_URL", "cases.example"),
        ("CASEWRIGHT_LIMIT_UPLOAD_BYTES", "20MB"),
        ("CASEWRIGHT_METRICS_PORT", "-1"),
    ],
)
def test_a_wrong_setting_is_refused_by_name_and_no_password_is_shown(casewright, name, value):
    casewright.env[name] = value

    errors = casewright("lint", "card_fraud", check=False).stderr

    assert errors.startswith(f"casewright: {name} ") and "secret" not in errors


def test_a_handler_module_that_raises_is_named_with_the_line(casewright, tmp_path):
    (tmp_path / "bank.py").write_text("settings = {}\nKEY = settings['key']\n")
    casewright.env |= {"CASEWRIGHT_HANDLERS": "bank", "PYTHONPATH": str(tmp_path)}

    errors = casewright("lint", "card_fraud", check=False).stderr

    assert errors.startswith("casewright: cannot import bank, which CASEWRIGHT_HANDLERS names: KeyError: 'key'")
    assert "bank.py, line 2" in errors


@pytest.mark.parametrize("name", ["SECRET_KEY", "KAFKA_PASSWORD", "OIDC_CLIENT_SECRET"])
def test_a_secret_may_begin_with_a_dollar_sign(monkeypatch, name):
    monkeypatch.setenv(f"CASEWRIGHT_{name}", "$ecret")

    assert runpy.run_path(str(ROOT / "webapp/settings.py"))[name] == "$ecret"
