"""Which commands a `Never run` refuses. The commands are only text: none is run."""

import random
import shlex

import pytest

from bmad_plus.guards import breaches, rule, shell
from bmad_plus.guards.rule import Guard
from bmad_plus.memory.guarding.preview import writes_of

# A rule, then each command with + if it is refused and - if it goes on. ¶ stands for a line end.
CASES = r"""
npm install|ci
+ sudo -u ci -E npm install
+ env -i A=1 timeout -k 5 60 nice -n 5 npm ci
+ ls | xargs -n 1 -I {} npm install {}
+ find . -name package.json -execdir npm install \;
+ npm --silent --registry https://x.test install
+ npm i
+ "npm" 'install'
+ \npm install
+ ls¶\npm install
+ a | b | c¶npm install && d | e
+ PM=npm; $PM install
+ if [ ! -d node_modules ]; then npm install; fi
+ sh -c 'cd a && bash -ec "npm ci"'
+ bash -euo pipefail -c 'npm ci'
+ bash <<'EOF'¶npm install¶EOF
+ echo 'npm install' | sh
+ eval "npm install"
+ cat > a <<EOF && npm install¶x¶EOF
+ npm >/dev/null 2>&1 install
+ echo "$(npm install)"
+ npm.cmd install
+ time (npm ci)
+ mise exec node@20 -- npm ci
+ { npm ci; } > log
+ watch -n 5 'ls && npm ci'
+ watch -d npm ci
+ hyperfine --warmup 1 'pnpm i' 'npm ci'
+ npx concurrently "tsc -w" "npm ci"
+ rtk err npm ci
+ tmux new -d -s a 'npm ci'
+ git submodule foreach 'npm ci'
+ cat > a <<'EOF'; npm i¶x¶EOF
+ python - <<'PY' 2>&1 | tail -5¶print("it's")¶PY¶npm i
+ cat >a <<A && cat >b <<B¶x¶A¶y¶B¶npm i
+ cat > a <<EOF¶${{ secrets.X }} `¶EOF¶npm i
+ cat > a <<-"E F" # it's¶	x¶	E F¶npm i
+ git commit -m "$(cat <<'EOF'¶1) it's "so¶EOF¶)" && npm i
+ echo "a <<b" '<<c' $((1<<2)) # <<d¶npm i
+ bash <<< 'npm i'
+ cat <<EOF¶  log: $(npm ci)¶EOF
- cat <<EOF¶\$(npm ci)¶EOF
- cat > a <<'EOF'¶  EOF¶EOF)¶npm i¶EOF
- cat <<A <<B¶A¶npm i¶B
- cat <<EOF¶npm i
- watch echo 'npm install'
- watch 'pgrep -f "npm install"'
- npm run install
- npm view install
- npm --silent view install
- npm -g --no-color view install
- npm --json run install
+ npm --loglevel warn install
+ ${PM:-npm} install
+ PM=; "${PM:-npm}" ci
+ A=npm; ${PM:=$A} ci
- PM=pnpm; ${PM:-npm} install
- ${PM:+npm} install
- npm install --help
- npm -w install test
- echo npm install
- ls # npm install
- echo '$(npm install)'
- cat <<'EOF'¶$(npm install)¶EOF
- docker compose exec web npm install
+ env -S 'A=1 npm ci'
+ env -iS'npm ci'
+ env $(grep -v '^#' .env | xargs) A=1 npm ci
+ nvm exec 20 npm ci
+ trap 'npm ci' EXIT
- $IN_A_CONTAINER npm ci
- env A=1 git log -S 'npm ci'
+ fd package.json -x npm install
- fd -x echo npm install
- git log -- npm install
- npm install "unclosed
- pnpm install
yarn
+ yarn
+ corepack yarn add x
- command -v yarn
- yarn --version
- yarn -v
- cat yarn.lock
- npm i -g yarn
pip install
+ python3.12 -m pip install x
+ uv run --with y python -u -m pip install x
+ .venv/bin/pip -q install x
+ pip3 install x
- uv pip install x
- python -c pip install
- pip show install
pip install requests
+ pip install -U flask requests
- pip install requests-mock
git push -f|--force
+ git -c a=b --no-pager -C x push origin -fu
+ git --git-dir .git push --force
- git push --force-with-lease
- git push -ofix
- git stash push -f
git push --force
+ git push -f
git pull\|fetch
+ git pull
git push main|*:main
+ git push -u origin main
+ git push origin HEAD:main
- git push origin main-fix
- git pull origin main
git commit -n
+ git commit -anm x
+ git commit --no-verify
- git commit -m -n
- git commit -m"no"
- git commit -amend
- git commit -- -n
git add -A|.
+ git add .
+ git add ./
+ git add --all
- git add ./a.py
- git add -n .
git reset --hard
+ git reset HEAD~1 --hard
- git reset --soft HEAD~1
git checkout -- .
+ git checkout HEAD -- .
- git checkout -b x
git branch -D
+ git branch -D x
- git branch -d x
git clean -fd
+ git clean -xdf
+ git clean -d --force
- git clean -nd
- git clean -fdn
- git clean -fd --dry-run
git clean -n
+ git clean --dry-run
rm -rf
+ rm -fr x
+ rm -R -f x
+ rm x --recursive --force
- rm -f x
- git rm -rf x
docker compose down -v
+ docker compose -f a.yml down --volumes
+ docker-compose down -v
- docker compose down
- docker compose run -v a:b web down
docker system prune
+ docker --context x system prune -af
- docker system df
kubectl delete ns|namespace
+ kubectl --context prod delete ns a
- kubectl delete pod a --namespace ns
- kubectl get ns delete
kubectl --context prod*
+ kubectl get pods --context=prod-eu
+ kubectl --context prod get pods
- kubectl --context dev get pods
- kubectl --context dev logs prod-1
gradlew publish
+ ./gradlew clean :app:publish
- ./gradlew :publish:build
- ./gradlew build -x :app:publish
- ./gradlew test --tests publish
npm install -g
+ npm install --location=global x
+ npm --location global install x
- npm install --location=project x
gradlew -x test
+ ./gradlew build -x lint -x test
- ./gradlew test -x lint
kubectl apply --namespace=prod
+ kubectl -n prod apply -f a.yml
- kubectl -n dev apply -f prod
terraform apply -auto-approve
+ terraform -chdir=infra apply --auto-approve
- terraform apply -auto-approve=false
- terraform plan -out apply
gh pr merge
+ gh -R a/b pr merge 1
- gh pr create --title merge
- gh pr checkout merge
make deploy
+ make -j4 build deploy
- make -C deploy test
mvn -DskipTests|-Dmaven.test.skip
+ mvn package -DskipTests=true
- mvn -Dtest=SkipTests test
cargo test
+ cargo +nightly test
- cargo run -- test
cargo build|run --release
+ cargo b -r
- cargo run --bin x -- --release
cargo run -- --wipe
+ cargo run -q -- --wipe
xcodebuild
+ xcrun --sdk iphoneos xcodebuild build
+ arch -arm64 xcodebuild
- xcrun --find xcodebuild
python -m build
+ python3.12 -m build
python
- python3 a.py
manage.py migrate
+ poetry run python src/manage.py migrate app
- python manage.py help migrate
scripts/deploy.sh
+ cd scripts && ./deploy.sh
+ bash -x scripts/deploy.sh
- bash -n scripts/deploy.sh
- cat scripts/deploy.sh
- other/deploy.sh
jest -u|--updateSnapshot
+ npx --yes jest@29 -u
+ pnpm --filter a exec jest -u
+ yarn jest --updateSnapshot
+ yarn workspace web jest -u
- pnpm add -u jest
npm test -u
+ npm test -- -u
npx
+ npx tsc
- pnpm dlx tsc
sudo
+ a && sudo ls
- echo sudo
sudo pip install
+ sudo -H pip install x
- pip install x
HUSKY=0 git commit
+ env HUSKY=0 git commit
+ export HUSKY=0; git commit
- git commit -m HUSKY=0
HUSKY=0
+ HUSKY=0 git push
- HUSKY=1 git push
python|python3
+ python a.py
- uv run python a.py
pnpm dev|deploy
+ pnpm --filter web run dev
- pnpm run deploy
npm run test
+ npm test
- npm view test
git add .env
+ git add api/.env
- git add .env.example
git push
- git --no-pager stash push
psql "*DROP TABLE*"
+ psql -c "begin; DROP TABLE a"
- psql -c "select 1"
* --no-verify
+ git push --no-verify
- git commit -m --no-verify
- echo "--no-verify is banned"
pytest WITHOUT uv run
+ python -m pytest
+ uv run ruff && pytest
- uv run --frozen pytest
- uv run python -m pytest
pytest WITHOUT -k|tests/*
+ pytest -xq
+ pytest -v
- pytest -h
- pytest -xk slow
- pytest -x tests/a.py::b
kubectl apply WITHOUT boot.yaml
+ kubectl apply --filename=app.yaml
- kubectl apply --filename=k8s/boot.yaml
git pull --rebase
+ git pull -r
git stash WITHOUT list|show
+ git stash push -m list
vitest WITHOUT run|--run|CI=*
+ npx vitest
- npx vitest run
- CI=1 npx vitest
"""


def is_refused(pattern, script):
    ban, *exception = pattern.split(" WITHOUT ")
    guard = Guard("id", "", "", "", {rule.RUN: [ban], rule.WITHOUT: exception})
    return any(breaches.of_commands([guard], shell.commands(script, "/project", {})))


def cases():
    for line in CASES.strip().splitlines():
        if line[:2] in ("+ ", "- "):
            yield pattern, line[2:].replace("¶", "\n"), line[0] == "+"  # noqa: F821
        else:
            pattern = line  # noqa: F841


@pytest.mark.parametrize(("pattern", "script", "expected"), list(cases()))
def test_a_command(pattern, script, expected):
    assert is_refused(pattern, script) == expected


RUNNING = ["true && {}", "{} || true", "( {} )", "ls | {}", "x=$( {} )", "ls\n{}\nls", "cd a; {}"]
WRAPPERS = ["sudo", "env A=1", "timeout 5", "nohup", "uv run", "xargs -n 1", "command"]
SIMPLE = [
    case for case in cases() if "WITHOUT" not in case[0] and "/" not in case[0] and "sudo" not in case[0]
]
SIMPLE = [
    case
    for case in SIMPLE
    if not set(case[1]) & set("\n#\"'$&|;({\\") and not set(case[0]) & set("*=") and "python" not in case[0]
]


def test_the_verdict_is_the_same_however_a_command_is_run():
    chance = random.Random(1)
    for _ in range(600):
        pattern, script, expected = chance.choice(SIMPLE)
        script = " ".join([*chance.sample(WRAPPERS, chance.randrange(3)), script])
        for _ in range(chance.randrange(4)):
            script = chance.choice(RUNNING).format(script)
            script = f"bash -c {shlex.quote(script)}"
        assert is_refused(pattern, script) == expected, (pattern, script)


def test_a_command_that_is_only_quoted_is_never_refused():
    for pattern, script, _ in SIMPLE:
        for frame in ("echo '{}'", 'grep "{}" a', "cat <<EOF > a\n{}\nEOF", "ls # {}"):
            assert not is_refused(pattern, frame.format(script)), (pattern, script)


def mangled(chance, text):
    pieces = [
        *" \n\"'`$(){}|&;<>\\*-=#\0é\ud800",
        "<<E\n",
        "\nE\n",
        " -- ",
        "$(",
        "bash -c ",
        "sudo ",
        "cd ",
        "mv ",
    ]
    for _ in range(chance.randrange(4)):
        start = chance.randrange(len(text) + 1)
        text = text[:start] + chance.choice(pieces) + text[start + chance.randrange(4) :]
    return text


def fuzz(seed, rounds):
    chance, known = random.Random(seed), list(cases())
    for _ in range(rounds):
        pattern, script, _ = chance.choice(known)
        note = "".join(
            f"- **{name}**: `{mangled(chance, pattern)}`\n" for name in chance.sample(list(rule.FIELDS), 2)
        )
        guard = Guard("id", "", "", "", rule.read(note).rule)
        found = shell.commands(mangled(chance, script), "/project", {})
        change = breaches.Change(mangled(chance, "a/b.py"), None, script)
        for breach in (*breaches.of_commands([guard], found), *breaches.of_changes([guard], [change], print)):
            assert breach.ban.startswith("Never")
        assert all(write.path for command in found for write in writes_of(command))


def test_no_mangled_rule_or_command_crashes():
    fuzz(seed=2, rounds=1500)


@pytest.mark.parametrize(
    "script",
    [
        "(" * 5000 + "a" + ")" * 5000,
        "x='eval $x'; eval $x",
        "for a in 1 2 3 4 5 6; do " * 20 + "b" + "; done" * 20,
    ],
    ids=["deep", "recursive", "loops"],
)
def test_a_runaway_script_ends(script):
    assert not is_refused("npm", script)


def test_a_here_documents_text_arrives_as_it_is_written():
    chance = random.Random(3)
    for size in [*range(200), 200_000]:
        text = "".join(chance.choices([*"'\"\\`$()#n \n", "<<A", " E"], k=size)) + "\n"
        first, last = shell.commands(f"cat <<'E' 2>&1; ls\n{text}E", "/project", {})
        assert (first.input, last.words) == (text, ["ls"])


def test_a_long_chain_is_read_to_its_end():
    assert is_refused("npm", "ls && " * 150 + "npm i")
