import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mutatis.cli.main import main
from mutatis.corpus import sources
from mutatis.corpus.sources import UnavailableError, blob_sha1, fetch, pinned
from mutatis.data.corpora import SAMPLE, CorpusSpec

REPOSITORY, FILE = "UD_Spanish-AnCora", "es_ancora-ud-dev.conllu"
CONTENT = b"a treebank\n" * 20_000


@pytest.fixture
def server(monkeypatch, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.paths.append(self.path)
            self.send_response(httpd.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(httpd.body)

        def log_message(self, *args):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.paths, httpd.status, httpd.body = [], 200, CONTENT
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    source = pinned()[REPOSITORY]
    files = dict.fromkeys(source["files"], blob_sha1(CONTENT))
    monkeypatch.setattr(sources, "pinned", lambda: {REPOSITORY: source | {"files": files}})
    monkeypatch.setenv("MUTATIS_DOWNLOAD_URL", f"http://127.0.0.1:{httpd.server_port}")
    monkeypatch.setenv("MUTATIS_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("MUTATIS_OFFLINE")
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def test_a_file_is_downloaded_once_from_its_pinned_commit(server, tmp_path):
    assert (
        fetch(REPOSITORY, FILE) == fetch(REPOSITORY, FILE) == tmp_path / "data" / REPOSITORY / FILE
    )
    assert fetch(REPOSITORY, FILE).read_bytes() == CONTENT
    commit = pinned()[REPOSITORY]["commit"]
    assert server.paths == [f"/UniversalDependencies/{REPOSITORY}/{commit}/{FILE}"]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, CONTENT.upper(), "checksum"), (200, CONTENT[:99], "failed"), (404, CONTENT, "404")],
    ids=["other bytes", "cut short", "missing"],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(UnavailableError, match=cause):
        fetch(REPOSITORY, FILE)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_read_only_data_folder_is_left_alone(server, tmp_path):
    (tmp_path / "data").mkdir(mode=0o555)
    assert fetch(REPOSITORY, FILE).is_relative_to(tmp_path / "cache")


def test_offline_sends_no_request(server, monkeypatch):
    monkeypatch.setenv("MUTATIS_OFFLINE", "1")
    with pytest.raises(UnavailableError, match="MUTATIS_OFFLINE"):
        fetch(REPOSITORY, FILE)
    assert server.paths == []


def test_only_auto_falls_back_to_the_sample(server, monkeypatch, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MUTATIS_DOWNLOAD_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        files = CorpusSpec("auto").locate("gender")
        with pytest.raises(UnavailableError, match="download failed"):
            CorpusSpec("ancora").locate("gender")
    assert (files.name, files.train) == ("sample", [SAMPLE])
    assert "RUNNING ON THE BUNDLED SAMPLE" in capsys.readouterr().err


def test_fetch_gets_every_split_and_the_licence(server, tmp_path):
    main(["fetch", "ancora"])
    fetched = {path.name for path in (tmp_path / "data" / REPOSITORY).iterdir()}
    assert fetched == set(pinned()[REPOSITORY]["files"])


def test_the_pins_match_the_real_files(shared):
    checked = 0
    for repository, source in pinned().items():
        for path, checksum in source["files"].items():
            if (local := shared / "data" / repository / path).exists():
                assert blob_sha1(local.read_bytes()) == checksum
                checked += 1
    assert checked > 25
