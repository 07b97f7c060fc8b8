import pytest

from webapp.pages.downloads import download


@pytest.mark.parametrize(
    ("name", "disposition"),
    [
        ('a"b\r\nSet-Cookie: x.txt', 'attachment; filename="a\\"bSet-Cookie: x.txt"'),
        ("..\\up/Zoë\u202e.pdf", "attachment; filename*=utf-8''Zo%C3%AB.pdf"),
        ("folder/", 'attachment; filename="download"'),
    ],
)
def test_a_name_stays_a_name_in_the_header(name, disposition):
    response = download(b"<script>", name, "text/html\r\nX: y")

    assert response["Content-Disposition"] == disposition
    assert response["Content-Type"] == "application/octet-stream"
