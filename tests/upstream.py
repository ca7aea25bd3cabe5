"""Skills and packs for tests to install, and a git server on loopback to serve them."""

import base64
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import cli, commit, data, git, read, set_home, write

SKILLS = ".agents/skills"
TIDY = f"{SKILLS}/tidy"
RULES = f"{SKILLS}/rules"
LOGO = b"\x89PNG\0" + bytes(range(256)) * 40


def page(topic, lines=12):
    return "".join(f"Rule {number} of {topic}.\n" for number in range(lines))


def skill_text(name, body=None):
    return f"---\nname: {name}\ndescription: Use it for {name} work.\n---\n{body or page(name)}"


def skill(folder, files=None):
    write(Path(folder, "SKILL.md"), skill_text(Path(folder).name))
    for path, content in (files or {}).items():
        write(Path(folder, path), content)
    return Path(folder)


def repository():
    """`../origin`, tagged v1, with one skill. Returns the skill's folder."""
    files = {"guide.md": page("the guide"), "logo.png": LOGO, "run.sh": "#!/bin/sh\necho tidy\n"}
    folder = skill("../origin/skills/tidy", files).resolve()
    (folder / "run.sh").chmod(0o755)
    release("v1")
    return folder


def release(tag=None):
    commit(cwd="../origin")
    if tag:
        git("tag", "-f", tag, cwd="../origin")
    return git("rev-parse", "HEAD", cwd="../origin").strip()


def url():
    return Path("../origin").resolve().as_uri()


def add(source, *flags, **options):
    return cli("pack", "add", source, "--tools", "claude-code", "-y", *flags, **options)


def listed(name):
    return next(pack for pack in data("pack", "list")["packs"] if pack["name"] == name)


def executables(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in files if path.stat().st_mode & 0o100}


def move_to_a_teammate(monkeypatch, *flags, trusts_origins=True):
    """A fresh clone, with another home folder and no cache. Its user may have named the same origins."""
    chosen = Path(".bmad-plus/pack-folders")
    if trusts_origins and (Path.home() / chosen).exists():
        shutil.copytree(Path.home() / chosen, "../other-home" / chosen)
    commit()
    git("clone", "-q", *flags, ".", "../clone")
    os.chdir("../clone")
    set_home(monkeypatch, write("../other-home/.keep").parent.resolve())
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("../other-cache").resolve()))


@contextmanager
def git_server(root, login):
    """Git's own HTTP backend, behind a password. Yields `host:port`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Authorization") != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.wfile.write(b'HTTP/1.0 401 Who is it\r\nWWW-Authenticate: Basic realm="packs"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            env = os.environ | {
                "GIT_PROJECT_ROOT": str(root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            answer = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
            status = answer[8 : answer.index(b"\r")] if answer.startswith(b"Status: ") else b"200 OK"
            self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + answer)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def ask(pack, questions):
    write(pack / "copier.yml", read(pack / "copier.yml") + questions)
