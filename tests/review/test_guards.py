"""Who the server answers."""

import json

import pytest

from surveytopics.preprocess.errors import InputError
from surveytopics.review.server import listen


def test_every_route_with_data_needs_the_token_this_host_and_this_origin(serve):
    page = serve()
    paths = page.server.config.app.app.openapi()["paths"]
    routes = [(path, {} if "post" in methods else None) for path, methods in paths.items() if path.startswith("/api/")]
    assert len(routes) > 20 and len(paths) - len(routes) == 2  # the report, and the launch key
    for path, body in routes:
        assert page.request(path, body, Authorization=None).status == 401
        assert page.request(path, body, Authorization=f"Bearer {page.keys.report}").status == 401
        assert page.request(path, body, Host=f"example.org:{page.port}").status == 403
        for origin in ("http://example.org", "null", f"http://127.0.0.1:{page.port + 1}"):
            assert page.request(path, body, Origin=origin).status == 403
    assert page.request("/", Host="example.org").status == 403
    assert page.request("/../../pyproject.toml").status == page.request("/docs").status == 404
    assert page.request("/api/search", {}, **{"Content-Length": "2000000"}).status == 413
    assert page.listener.getsockname()[0] == "127.0.0.1"

    home = page.request("/", Authorization=None)
    assert home.status == 200 and "default-src 'none'" in home.getheader("Content-Security-Policy")
    assert home.getheader("Referrer-Policy") == "no-referrer" and not home.getheader("Set-Cookie")
    assert page.request("/api/state").getheader("Cache-Control") == "no-store"


def test_the_launch_key_works_once_and_the_report_has_a_key_of_its_own(serve, here):
    page = serve()
    key = {"key": page.keys.launch}
    assert json.loads(page.request("/launch", key, Authorization=None).text) == {"token": page.keys.token}
    assert page.request("/launch", key, Authorization=None).status == 401
    (here / "results/report.html").write_text("answers")
    assert page.request("/report/wrong").status == 404
    report = page.request(page.get("publication")["address"], Authorization=None)
    assert report.text == "answers" and report.getheader("Content-Security-Policy").startswith("sandbox")


def test_a_port_in_use_is_named():
    with listen(0) as taken, pytest.raises(InputError, match="Name another"):
        listen(taken.getsockname()[1])
