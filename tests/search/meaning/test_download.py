"""The real hub client, against a hub of our own on the loopback interface."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import toy_model
from bmad_plus.search.meaning.download import DEFAULT
from support import Terminal, data, recalled, spawn, tree, write

REVISION = "c" * 40


class _Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition(f"/{DEFAULT}/resolve/{REVISION}/")[2]
        content = self.server.files.get(name, b"")
        if self.path.partition("?")[0] == f"/api/models/{DEFAULT}":
            siblings = [{"rfilename": name} for name in self.server.files]
            content = json.dumps({"id": DEFAULT, "sha": REVISION, "siblings": siblings}).encode()
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        return name, content

    def do_GET(self):
        name, content = self.do_HEAD()
        if name:
            self.server.fetched.append(name)
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(notes, model, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as server:
        server.files, server.fetched = tree(model) | {"model.safetensors": b"unused"}, []
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "models"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def unplug(hub):
    hub.shutdown()
    hub.server_close()


def test_with_no_terminal_it_names_the_size_and_fetches_nothing(hub, model):
    done = spawn("memory", "embed", "--json")
    assert done.code == 1
    assert json.loads(done.out)["bytes"] == sum(map(len, tree(model).values()))
    assert hub.fetched == []
    assert data("memory", "recall", "truck")["ranking"] == "lexical"


def test_it_asks_then_fetches_only_what_it_needs(hub):
    assert f"{DEFAULT} (0.1 MB)" in Terminal("memory", "embed").answer("Download it?", "n").finish().out
    assert hub.fetched == []
    assert Terminal("memory", "embed").answer("Download it?", "y").finish().code == 0
    assert hub.fetched == ["tokenizer.json", "onnx/model.onnx"]
    assert len(recalled("automobile")) == 1


def test_it_fetches_once_and_then_needs_no_network(hub):
    spawn("memory", "embed", "-y")
    data("memory", "embed", "--off")
    assert json.loads(spawn("memory", "embed", "--json").out)["downloadedBytes"] == 0
    data("memory", "embed", "--off")
    unplug(hub)
    assert spawn("memory", "embed").code == 0
    assert len(recalled("automobile")) == 1


def test_a_damaged_file_is_fetched_again(hub, tmp_path):
    spawn("memory", "embed", "-y")
    write(next((tmp_path / "models").rglob("model.onnx")), "junk")
    assert "damaged" in data("memory", "recall", "automobile")["message"]
    hub.fetched.clear()
    assert spawn("memory", "embed", "-y").code == 0
    assert hub.fetched == ["onnx/model.onnx"]
    assert len(recalled("automobile")) == 1


def test_a_folder_in_a_clone_cannot_stand_in_for_the_default(hub):
    toy_model.build(DEFAULT)
    assert json.loads(spawn("memory", "embed", "-y", "--json").out)["model"] == DEFAULT


def test_an_unknown_name_is_explained(hub):
    assert "has no model 'no/such'" in spawn("memory", "embed", "-y", "--model", "no/such").err


def test_a_model_with_no_onnx_form_is_refused_before_any_download(hub):
    del hub.files["onnx/model.onnx"]
    assert "has no .onnx file" in spawn("memory", "embed", "-y").err
    assert hub.fetched == []


def test_without_the_network_the_error_gives_the_remedy(hub):
    unplug(hub)
    done = spawn("memory", "embed", "-y")
    assert done.code == 1
    assert "Check the network" in done.err
