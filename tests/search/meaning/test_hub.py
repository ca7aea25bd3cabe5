"""The real hub client, against a hub of our own on the loopback interface."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import toy_model
from bmad_plus.search.meaning.model import DEFAULT
from support import Terminal, data, recalled, spawn, tree, write

REVISION = "c" * 40


class _Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition(f"/{DEFAULT}/resolve/main/")[2]
        content = self.server.files.get(name, b"")
        if self.path.partition("?")[0] == f"/api/models/{DEFAULT}":
            siblings = [{"rfilename": name} for name in self.server.files]
            content = json.dumps({"id": DEFAULT, "sha": REVISION, "siblings": siblings}).encode()
        if refusal := self.server.refuse(self):
            name, content = "", b""
        self.send_response(refusal or (200 if content else 404))
        self.send_header("Retry-After", "0")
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
        server.refuse = lambda request: None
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


@pytest.mark.parametrize(("method", "status"), [("GET", 429), ("HEAD", 429), ("HEAD", 503)])
def test_a_busy_hub_is_waited_for(hub, method, status):
    refusals = [status]
    hub.refuse = lambda request: refusals.pop() if refusals and request.command == method else None
    assert spawn("memory", "embed", "-y").code == 0
    assert not refusals


def test_an_expired_token_does_not_hide_a_public_model(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "expired")
    hub.refuse = lambda request: 401 if request.headers["Authorization"] else None
    assert "token" in spawn("memory", "embed", "-y", "--model", "some/private").err
    assert spawn("memory", "embed", "-y").code == 0


@pytest.mark.parametrize(("name", "questions"), [("model.onnx_data_1", 1), ("table.bin", 2)])
def test_the_data_that_the_onnx_file_names_is_fetched_with_consent(hub, tmp_path, name, questions):
    hub.files = tree(toy_model.build(tmp_path / "split", data_file=name)) | {"onnx/other.bin": b"unused"}
    done = spawn("memory", "embed", "-y")
    assert done.out.count("This downloads") == questions
    assert sorted(hub.fetched) == sorted(["tokenizer.json", "onnx/model.onnx", f"onnx/{name}"])
    assert len(recalled("automobile")) == 1


def test_without_the_network_a_partial_later_copy_does_not_hide_a_whole_one(hub, tmp_path):
    spawn("memory", "embed", "-y")
    data("memory", "embed", "--off")
    (snapshots,) = (tmp_path / "models").rglob("snapshots")
    later = toy_model.build(snapshots / ("d" * 40), data_file="table.bin")
    (later / "onnx/table.bin").unlink()
    unplug(hub)
    assert spawn("memory", "embed").code == 0
    assert len(recalled("automobile")) == 1


def test_the_model_survives_pruning_the_hubs_cache(hub):
    spawn("memory", "embed", "-y")
    prune = [sys.executable, "-m", "huggingface_hub.cli.hf", "cache", "prune", "-y"]
    quiet = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    subprocess.run(prune, env=os.environ | quiet, check=True, capture_output=True)
    assert data("memory", "recall", "automobile")["ranking"] == "hybrid"
