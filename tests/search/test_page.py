"""The search page, its JSON, and the files that it serves."""

import re
from html import unescape

import pytest

import nlpcore as nc
from nlpcore.search.web.server import create_app, folder_of

pytest.importorskip("flask")
pytest.importorskip("selectolax")


def test_the_page_keeps_text_as_text():
    fields = [{"title": "<img src=x>", "url": "javascript:alert(1)"}] * 12
    index = nc.SearchIndex().fit(["<script>fox</script>"] * 12, fields=fields)
    client = create_app(index, ["localhost"], count_by=["title"]).test_client()
    page = client.get("/", query_string={"q": "'><script>fox\"", "where": "title=<img src=x>"}).text
    assert (page.count("<mark>fox</mark>"), 'rel="next"' in page) == (10, True)
    for html in page, client.get("/document?number=3").text:
        assert not re.search('<script>|<img|href="javascript:', html)
    second = client.get("/api/search?q=fox&page=2").json
    assert ([hit["id"] for hit in second["hits"]], second["has_more"]) == ([10, 11], False)
    assert "page" in client.get("/api/search?q=fox&page=-1").json["error"]
    assert client.get("/document?id=3").status_code == 404
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400


def test_counts_filters_suggestions_and_completions():
    fields = {"year": [2020, 2021, 2021]}
    index = nc.SearchIndex().fit(["vacuum full", "vacuum freeze", "value"], fields=fields)
    client = create_app(index, count_by=["year"]).test_client()
    found = client.get("/api/search?q=vacuum+value&where=year>=2021").json
    assert (found["total"], found["counts"]) == (2, {"year": {"2021": 2}})
    assert client.get("/api/search?q=vacum").json["suggestion"] == "vacuum"
    assert client.get("/api/complete?q=vacuum+f&where=year=2020").json["completions"] == [
        "vacuum full"
    ]
    page = client.get("/?q=vacum").text
    assert all(x in page for x in ("Showing results for", "2 results", "where=year%3D2020"))
    for query in '"', "+", "title:", "*", "-", "\0", "a " * 2000:
        assert client.get("/", query_string={"q": query}).status_code == 200
    for where in "year", "year>x", "yaer=1":
        assert client.get("/api/search", query_string={"q": "a", "where": where}).json["error"]


def follow(client, page, label):
    """The page that a link leads to, given how its text starts."""
    href = re.search(f'<a [^>]*href="([^"]*)"[^>]*>(?:<bdi>)?{re.escape(label)}', page)[1]
    response = client.get(unescape(href))
    assert response.status_code == 200
    return response.text


@pytest.mark.parametrize(("filters", "total"), [("", 60), ("&where=year=2021", 30)])
def test_the_links_of_the_page_work_and_keep_its_filters(filters, total):
    index = nc.SearchIndex().fit(["vacuum"] * 60, fields={"year": [2020, 2021] * 30})
    client = create_app(index).test_client()
    page = follow(client, client.get(f"/?q=vacum{filters}").text, "vacuum")
    for label, status in ("Next", ", page 2"), ("3<", ", page 3"), ("Previous", ", page 2"):
        page = follow(client, page, label)
        assert f"{total} results{status}<" in page


def test_the_values_of_a_field_are_alternatives_with_their_own_counts():
    fields = {"tags": [["a"], ["a", "b"], ["b"], ["b"], ["c"]], "year": [1, 1, "1", 2, 2]}
    index = nc.SearchIndex().fit(["fox"] * 5, fields=fields)
    client = create_app(index, count_by=["tags", "year"]).test_client()
    assert client.get("/api/search?q=fox").json["counts"]["year"] == {"1": 3, "2": 2}
    page = follow(client, client.get("/?q=fox").text, "a<")
    offered = re.findall(r'<bdi>(\w)</bdi> <span class="faint">(\d)', page)
    assert ("2 results" in page, offered) == (True, [("b", "3"), ("c", "1")])
    assert "3 results" in follow(client, page, "c<")
    assert client.get("/api/search?q=fox&where=tags = b").json["total"] == 3
    assert client.get(f"/api/search?q=fox&where=tags={'[' * 5000}").json["total"] == 0
    assert ">a, b</dd>" in client.get("/document?number=1").text


@pytest.mark.parametrize(("path", "status"), [("/?q=a&where=<b>", 400), ("/gone.html", 404)])
def test_an_error_is_a_page_with_the_search_box(path, status):
    client = create_app(nc.SearchIndex().fit(["fox"])).test_client()
    response = client.get(path)
    assert (response.status_code, 'role="search"' in response.text) == (status, True)
    assert "<b>" not in response.text


@pytest.fixture
def site(tmp_path):
    files = {
        "secret.html": "fox outside",
        "site/a b#?%.html": '<meta charset="gbk"><title>狐狸</title>fox',
        "site/docs/index.html": "hen",
        "site/notes.txt": "owl",
        "site/style.css": "p {}",
        "site/keys.json": "{}",
        "site/.git/page.html": "fox hidden",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode("gbk"))
    (tmp_path / "site/out.html").symlink_to(tmp_path / "secret.html")
    (tmp_path / "site/in.html").symlink_to(tmp_path / "site/.git/page.html")
    (tmp_path / "site/up").symlink_to(tmp_path)
    (tmp_path / "site/loop.html").symlink_to(tmp_path / "site/loop.html")
    nc.read_site(tmp_path / "site").index().save(tmp_path / "site.nlpc")
    (tmp_path / "site/later.txt").write_text("not indexed")
    return nc.load(tmp_path / "site.nlpc")


def urls(client, query):
    return [hit["url"] for hit in client.get("/api/search", query_string={"q": query}).json["hits"]]


def test_a_hit_opens_its_page_in_a_sandbox(site):
    client = create_app(site, folder=folder_of(site)).test_client()
    [url] = urls(client, "fox")
    page = client.get(url)
    assert ("<title>狐狸" in page.text, page.content_type) == (True, "text/html; charset=utf-8")
    for path in url, "/docs/", "/notes.txt", "/style.css":
        with client.get(path) as response:
            policy = response.headers["Content-Security-Policy"].split()
        assert (response.status_code, policy[0]) == (200, "sandbox")
        assert "allow-same-origin" not in policy
    assert client.get("/docs").location == "/docs/"


def test_nothing_private_is_served(site, tmp_path):
    client = create_app(site, folder=folder_of(site)).test_client()
    outside = (
        "../secret.html",
        "%2e%2e/secret.html",
        "docs/..%2f..%2fsecret.html",
        "..%5csecret.html",
    )
    linked = "out.html", "out", "in.html", "up/secret.html", "loop.html"
    others = ".git/page.html", "keys.json", "later.txt", "notes.txt%00.html", "x" * 5000 + ".html"
    for path in *outside, *linked, *others, f"%2f{tmp_path}/secret.html":
        assert client.get(f"/{path}", follow_redirects=True).status_code == 404, path


def test_other_places_for_a_hit(site, tmp_path):
    client = create_app(site, base_url="https://example.org/v1").test_client()
    assert urls(client, "fox") == ["https://example.org/v1/a%20b%23%3F%25.html"]
    assert client.get("/style.css").status_code == 404
    with pytest.raises(nc.InputError, match="base URL"):
        create_app(site, base_url="example.org")
    (tmp_path / "site").rename(tmp_path / "moved")
    with pytest.warns(UserWarning, match="is gone"):
        client = create_app(site, folder=folder_of(site)).test_client()
    assert urls(client, "owl") == ["/document?id=notes.txt"]
    client = create_app(site, folder=folder_of(site, tmp_path / "moved")).test_client()
    assert urls(client, "owl") == ["/notes.txt"]


def test_a_folder_is_served_where_its_pages_take_it_to_be(tmp_path):
    (tmp_path / "a.html").write_text('<a href="/v1/b.html">hen</a>')
    (tmp_path / "b.html").write_text("fox")
    index = nc.read_site(tmp_path).index()
    client = create_app(index, folder=folder_of(index)).test_client()
    assert urls(client, "fox") == ["/v1/b.html"]
    assert [client.get(path).status_code for path in ("/v1/b.html", "/b.html")] == [200, 404]
