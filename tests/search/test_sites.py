import io
import json
import subprocess
import urllib.request

import pytest

import nlpcore as nc

from support import COMMAND, run

PAGES = {
    "index.html": '<title>Home</title><nav><a href="docs/">menu</a></nav><p>wel<b>come</b><p>home'
    '<a href="docs/a%20b.html#top">x</a><a href="#self"></a><a href="http://[bad"></a>',
    "docs/index.html": '<base href="../"><a href="docs/a b.html?x=1">fox</a><script>no</script>',
    "docs/a b.html": '<meta charset="gb2312"><title>狐狸 &lt;b&gt;</title>red fox &lt;script&gt;'
    '<a href="/">up</a><a href="https://example.org/">out</a>',
}


@pytest.fixture
def folder(tmp_path):
    pytest.importorskip("selectolax")
    (tmp_path / "site" / "docs").mkdir(parents=True)
    for name, page in PAGES.items():
        (tmp_path / "site" / name).write_bytes(page.encode("gbk"))
    return tmp_path / "site"


def links_of(site):
    return {
        (site.ids[a], site.ids[b]) for a, b in zip(*site.graph.to_scipy().nonzero(), strict=True)
    }


def test_a_folder(folder):
    (folder / "notes.txt").write_text("Notes\non foxes")
    site = nc.read_site(folder)
    assert dict(zip(site.ids, zip(site.titles, site.texts, strict=True), strict=True)) == {
        "index.html": ("Home", "welcome home x"),
        "notes.txt": ("Notes", "Notes\non foxes"),
        "docs/a b.html": ("狐狸 <b>", "red fox <script>up out"),
        "docs/index.html": ("", "fox"),
    }
    assert links_of(site) == {
        ("index.html", "docs/index.html"),
        ("index.html", "docs/a b.html"),
        ("docs/index.html", "docs/a b.html"),
        ("docs/a b.html", "index.html"),
    }


def test_a_crawl(tmp_path):
    warcio = pytest.importorskip("warcio")
    responses = [
        (
            "/",
            "200 OK",
            {"Content-Type": "text/html; charset=GBK"},
            '<a href="/old">狐狸</a>'.encode("gbk"),
        ),
        ("/old", "301 Moved", {"Location": "/new"}, b""),
        ("/new", "200 OK", {"Content-Type": "text/html"}, b"<p>new"),
        ("/gone", "404 Not Found", {"Content-Type": "text/html"}, b"<p>no"),
    ]
    with (tmp_path / "crawl.warc.gz").open("wb") as stream:
        writer = warcio.WARCWriter(stream)
        for path, status, headers, body in responses:
            http = warcio.StatusAndHeaders(status, list(headers.items()), "HTTP/1.1")
            url = f"http://site.example{path}"
            writer.write_record(
                writer.create_warc_record(
                    url, "response", io.BytesIO(body), len(body), http_headers=http
                )
            )
    site = nc.read_site(tmp_path / "crawl.warc.gz")
    assert (site.texts, links_of(site)) == (
        ["狐狸", "new"],
        {("http://site.example/", "http://site.example/new")},
    )
    (tmp_path / "cut.warc.gz").write_bytes((tmp_path / "crawl.warc.gz").read_bytes()[:-30])
    with pytest.raises(nc.InputError, match="cut short"):
        nc.read_site(tmp_path / "cut.warc.gz")


def test_titles_and_the_texts_of_links_are_fields(folder):
    (folder / "owl.html").write_text('<h2>Owls</h2><dl><dt>beak<dt><a href="x.html">contents</a>')
    (folder / "more.html").write_text('<a href="index.html">start <b>here</b></a><a href="">me</a>')
    site = nc.read_site(folder)
    assert dict(zip(site.ids, site.link_texts, strict=True)) == {
        "index.html": ["start here", "up"],
        "more.html": [],
        "owl.html": [],
        "docs/a b.html": ["x", "fox"],
        "docs/index.html": [],
    }
    assert site.headings[site.ids.index("owl.html")] == ["Owls", "beak"]
    index = site.index()
    assert [hit.id for hit in index.search("links:start", syntax=True)] == ["index.html"]
    assert index.document("index.html") == ("welcome home x", {"title": "Home"})


def test_index_search_and_serve(folder, tmp_path):
    pytest.importorskip("waitress")
    path = tmp_path / "site.nlpc"
    assert "3 documents with 4 links" in run("index", folder, "-o", path).stderr
    assert run("search", path, "狐狸").stdout.startswith("docs/a b.html\t")
    with subprocess.Popen(
        [*COMMAND, "serve", path, "--port", "0"], stderr=subprocess.PIPE
    ) as server:
        try:
            url = server.stderr.readline().decode().split()[-1]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"{url}api/search?q=red") as response:
                assert json.load(response)["hits"][0]["matches"] == ["red"]
        finally:
            server.terminate()
    assert url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.jsonl",
            '{"id": "p", "text": "fox", "n": 1, "year": 2020}\n{"id": "q", "text": "fox", "n": 9}',
        ),
        ("a.csv", "id;text;n;year\np;fox;1;2020\nq;fox;9;\n"),
    ],
)
def test_records(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    options = ["--id-field", "id", "--quality-field", "n", "--store", "year", "-o"]
    assert run("index", tmp_path / name, *options, tmp_path / "i.nlpc").returncode == 0
    assert run("search", tmp_path / "i.nlpc", stdin=b"hen\nfox\n").stdout.startswith("2\tq\t")
    found = run("search", tmp_path / "i.nlpc", "fox", "--where", "year=2020", "--json", "--explain")
    assert [(hit["id"], list(hit["terms"])) for hit in json.loads(found.stdout)["hits"]] == [
        ("p", ["fox"])
    ]


def test_fields_filters_and_counts_in_commands(tmp_path):
    rows = ["title,body,year", "Hens,a red fox,2020", "Fox,a red hen,2021", "Owls,red fox,2021"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    options = ["--field", "body", "--field", "title", "--store", "year", "--base-url", "/docs"]
    run("index", tmp_path / "a.csv", *options, "-o", path := tmp_path / "i.nlpc")

    def search(*arguments):
        return [line.split("\t") for line in run("search", path, *arguments).stdout.splitlines()]

    assert search("fox", "-k", 1)[0][2:] == ["Fox", "/docs/1", "a red hen"]
    assert [hit[2] for hit in search("body:hen")] == ["Fox"]
    assert search("Body:fox", "--count") == search("text:fox", "--count") == [["2"]]
    assert search('"red fox"', "--where", "year>2020", "--count") == [["1"]]
    assert search('"red fox"', "--plain", "--count-by", "year") == [
        ["year", "2021", "2"],
        ["year", "2020", "1"],
    ]
    assert run("search", path, "owsl").stderr == "Did you mean: owls\n"
    refused = run("index", tmp_path / "a.csv", *options, "--weight", "titel=3", "-o", path)
    assert "the searched fields are body, title" in refused.stderr


def test_a_record_whose_id_is_of_no_use_can_be_skipped(tmp_path):
    records = tmp_path / "a.jsonl"
    records.write_text("".join(f'{{"id": {id}, "text": "fox"}}\n' for id in ("true", 2**63, 1)))
    run("index", records, "--id-field", "id", "--bad-records", "skip", "-o", tmp_path / "a.nlpc")
    assert nc.load(tmp_path / "a.nlpc").ids_ == [1]


def test_the_pagerank_command():
    done = run("pagerank", "--restart", 1, "-k", 1, stdin=b"0 1\n1 2\n")
    assert done.stdout == "1\t0.5405405405\n"


def test_a_refresh_for_browsers_without_scripts_is_no_redirect(tmp_path):
    refresh = '<noscript><meta http-equiv="refresh" content="0; URL=b.html"></noscript>'
    (tmp_path / "a.html").write_text(f"<head>{refresh}<title>A</title></head><p>text")
    assert nc.read_site(tmp_path).titles == ["A"]


def test_nesting_has_a_limit_that_long_pages_do_not_meet(tmp_path):
    (tmp_path / "a.html").write_text(
        "<p><b>x</b><br><path d=1 />" * 20 + "<p><i>x</i><br>" * 20_000
    )
    assert len(nc.read_site(tmp_path).ids) == 1
    (tmp_path / "b.html").write_text("<div></span>" * 1_000_000)
    with pytest.raises(nc.InputError, match=r"b\.html has more than 10,000"):
        nc.read_site(tmp_path)


def test_footnotes_markdown_titles_and_links_without_a_suffix(tmp_path):
    (tmp_path / "a.html").write_text('<p>Smith<sup>1</sup> <a href="about">us</a>')
    (tmp_path / "about.html").write_text("<p>We")
    (tmp_path / "post.md").write_text('---\nlayout: post\ntitle: "Foxes"\n---\n')
    site = nc.read_site(tmp_path)
    assert (site.texts[0], site.titles[2], site.graph.n_edges) == ("Smith 1 us", "Foxes", 1)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            'See (<a href="b">this</a>), or <a href="c"><code>that</code></a>.',
            "See (this), or that.",
        ),
        ('选择<a href="b">图表</a>类型', "选择图表类型"),
        ('<a href="b">首页</a><a href="c">新闻</a><p>one<a href="b">two</a>', "首页 新闻 one two"),
        ("<aside>Index <input></aside><p>Text<aside>A note</aside>", "Text A note"),
        ("<aside><nav>Home</nav><main>Text</main>", "Text"),
    ],
)
def test_the_text_reads_as_it_is_shown_without_side_bars(tmp_path, html, text):
    (tmp_path / "a.html").write_text(html, "utf-8")
    assert nc.read_site(tmp_path).texts == [text]
