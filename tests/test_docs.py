"""The manual's examples and links. They are found by these conventions:

- A fence tagged `python` is Python. One tagged `sh` is shell, and so is an untagged one in which a line starts with
  one of PROGRAMS. Tag anything else, such as `text` or `csv`.
- The pages in RUN_PAGES are run from top to bottom, each in a folder with the files of the `home` fixture. A fence
  just after a line `<!-- not run -->` is passed over, and so are the commands of NOT_RUN.
- On every page, each `pysenti`, `pysenti-data` and `make` command is checked, in fences and between backticks.
"""

import ast
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import click
import pytest
from PIL import Image

from data_tools.cli import main as data_main
from data_tools.cli.run import EXPERIMENTS, KNOWN
from pysenti.base.files import cache_folder
from pysenti.cli import main
from pysenti.encoders.backbones import BACKBONES, Backbone
from pysenti.formats.blobs import write_weights
from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import packaged_net
from tests.pysenti.detection.released_files import write_mvso, write_scores
from tests.small_models import CAPTIONS, random_weights, slim_vgg, slim_vgg_weights, write_photos
from tests.support import ROOT, invoke

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "pysenti/**/*.md")
    for path in ROOT.glob(pattern)
)
RUN_PAGES = [  # one engine is enough for the first two
    pytest.param("README.md", marks=pytest.mark.caffe),
    pytest.param("docs/commands.md", marks=pytest.mark.torch),
    "docs/walkthrough.md",
]
COMMANDS = {"pysenti": main, "pysenti-data": data_main}
PROGRAMS = {*COMMANDS, "make", "python", "pip", "git", "torchrun"}
# These install, fetch, set up a shell, or run the tests themselves.
NOT_RUN = re.compile(
    r"(pip|git|cd|export|source|\.|python3? -m (pip|venv)|pysenti-data (crawl|download)"
    r"|make (setup|tools|test|lint|bench|caption-table))( |$)"
)
FENCE = re.compile(r"(<!-- not run -->\n+)?^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
MAKEFILE = (ROOT / "Makefile").read_text()
CLASSES = {"red": "happy_dog", "green": "calm_lake", "blue": "stormy_sky"}


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    runs: bool

    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [line.strip() for line in lines if words_of(line)]


def words_of(command):
    return shlex.split(command, comments=True)


def blocks_of(text):
    for not_run, language, code in FENCE.findall(text):
        starts = set(re.findall(r"^ *(?:\S*/)?(\S+) ", code, re.M))
        is_shell = language in ("bash", "shell") or (not language and starts & PROGRAMS)
        yield Block("sh" if is_shell else language, code, not not_run)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def command_faults(program, words):
    """Words in capitals stand for a value, and a|b for either."""
    command, words = COMMANDS[program], list(words)
    while isinstance(command, click.Group) and words and re.match("[a-z]", words[0]):
        names = words.pop(0).split("|")
        found = [command.get_command(None, name) for name in names]
        if None in found:
            return [names[found.index(None)]]
        command = found[0]
    options = {name: one for one in command.params for name in (*one.opts, *one.secondary_opts)}
    faults = []
    for word, value in zip(words, [*words[1:], ""]):
        name = word.strip("[]").split("=")[0]
        if re.match("--?[a-z]", name) and name not in (*options, "-h", "--help"):
            faults.append(name)
        choices = getattr(getattr(options.get(name), "type", None), "choices", None)
        if choices and re.match("[a-z]", value):
            faults += [one for one in value.strip("[]").split("|") if one not in choices]
    return faults


def make_faults(words):
    targets = [*re.findall(r"^([a-z][\w-]*):", MAKEFILE, re.M), *EXPERIMENTS]
    variables = [*re.findall(r"(?:\$\(|,|value )([A-Z][A-Z_]*)[),:]", MAKEFILE), *KNOWN]
    faults = []
    for word in words:
        name, is_variable, _ = word.strip("[]").partition("=")
        if is_variable:
            faults += [] if name in variables else [name]
        elif re.match("[a-z]", name):
            faults += [
                one for one in name.split("|") if not any(Path(target).match(one) for target in targets)
            ]
    return faults


def faults_in(text):
    """The commands, options, choices, targets and variables that the text names, and that do not exist."""
    quoted = [span.replace("\\|", "|") for span in re.findall("`([^`]+)`", FENCE.sub("", text))]
    faults = []
    for line in [*quoted, *(line for block in blocks_of(text) for line in block.commands())]:
        for program, rest in re.findall(
            r"(?:^(?:\w+=\S* )*|/bin/|-m |[;&|] )(pysenti-data|pysenti|make)\s+(?:-- )?((?:(?! [;&|])[^;])*)",
            line,
        ):
            words = words_of(rest)
            faults += make_faults(words) if program == "make" else command_faults(program, words)
    return faults


def anchors_of(text):
    """As GitHub makes them."""
    anchors = []
    for heading in re.findall("^#+ (.*)", FENCE.sub("", text), re.M):
        plain = re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        anchors.append(plain)
    return {
        f"{name}-{count}" if (count := anchors[:n].count(name)) else name for n, name in enumerate(anchors)
    }


def broken_links(page):
    prose = re.sub("`[^`]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for _, link in re.findall(r'(\]\(|src="|href="|^\[.+\]: )([^\s)"]+)', prose, re.M):
        name, _, anchor = unquote(link).partition("#")
        path = page.parent / name if name else page
        if not re.match("[a-z]+:", link) and not (
            path.exists() and (not anchor or anchor in anchors_of(path.read_text(encoding="utf-8")))
        ):
            yield link


@pytest.mark.parametrize("page", PAGES)
def test_commands_options_and_make_variables_exist(page):
    assert faults_in(read(page)) == []


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    assert list(broken_links(ROOT / page)) == []


def test_python_examples_parse_and_their_imports_work():
    examples = [block.text for page in PAGES for block in blocks_of(read(page)) if block.language == "python"]
    assert examples
    for statement in (statement for example in examples for statement in ast.parse(example).body):
        if isinstance(statement, ast.ImportFrom):
            exec(compile(ast.Module([statement], []), "the manual", "exec"), {})


def test_the_checks_find_mistakes(tmp_path):
    text = (
        "# A `title`\n`pysenti captoin`, `make anp-* BAKCBONE=vgg16`, [good](#a-title), [bad](#title), ![](gone.png)\n"
        "```\npysenti caption x --insert papre \\\n  --htm y  # --comment\nmake dmeo && pysenti study termz\n```\n"
    )
    assert faults_in(text) == ["captoin", "BAKCBONE", "papre", "--htm", "dmeo", "termz"]
    (tmp_path / "page.md").write_text(text)
    assert list(broken_links(tmp_path / "page.md")) == ["#title", "gone.png"]


def thin_net(backbone):
    if backbone.prototxt == "vgg":
        return slim_vgg(backbone.stages)
    net = resolve(packaged_net(backbone.prototxt))
    for layer in (
        net.layer if backbone != BACKBONES["clip"] else ()
    ):  # the shipped models need its real weights
        if layer.type == "Convolution":
            layer.convolution_param.num_output //= 32
    return net


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The files that examples may name, in a folder that is the checkout and $HOME too. It has no network."""
    rows = ["image,caption"]
    for path, colour in write_photos(tmp_path / "photos", each=10).items():
        moved = Path("photos", CLASSES[colour], path.name)
        os.renames(path, tmp_path / moved)
        rows += [f"{moved},{caption}" for caption in CAPTIONS[colour]]
    (tmp_path / "my-captions.csv").write_text("\n".join(rows))
    for name in ("dog.jpg", "photo.jpg", "holiday/beach.jpg", "Pictures/beach.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.open(tmp_path / moved).save(tmp_path / name)
    for language in ("english", "spanish"):
        write_mvso(tmp_path / "mvso", language)
        write_scores(tmp_path / "mvso", language)
    for name in ("Makefile", "scripts"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.setenv("PYSENTI_CACHE", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"an example asked for {host}")
    )
    monkeypatch.setattr("pysenti.scoring.meteor.missing_requirement", lambda: "Java, which is slow to start")
    monkeypatch.setattr(Backbone, "net", thin_net)
    return tmp_path


def recipe_of(arguments, engine):
    """The commands that make would run, for two iterations from a thin backbone."""
    backbone = BACKBONES[
        dict(word.split("=", 1) for word in arguments if "=" in word).get("BACKBONE", "vgg19")
    ]
    weights = Path(f"thin-{Path(backbone.source).name}.caffemodel")
    if not weights.exists():
        write_weights(
            weights, (slim_vgg_weights if backbone.prototxt == "vgg" else random_weights)(backbone.net())
        )
    if any(word.startswith("anp-") for word in arguments) and not any(
        "BACKBONE=" in word for word in arguments
    ):
        weights = "scratch"
    small = [f"ENGINE={engine.name}", "GPU=", "MAX_ITER=2", "BATCH=2", "MIN_PHOTOS=10", f"WEIGHTS={weights}"]
    make = ["make", "--dry-run", "--no-print-directory", f"--old-file=.envs/{engine.name}/installed"]
    printed = subprocess.check_output([*make, *arguments, *small], text=True)
    return [
        line for line in Block("sh", printed, True).commands() if not line.startswith("There is no packaged")
    ]


def run_command(line, engine):
    """Our own commands run in this process, which has the thin backbones and has done its imports."""
    line = re.sub(r"^\.envs/\w+/bin/", "", line)
    if NOT_RUN.match(line):
        return
    program, *arguments = map(os.path.expanduser, words_of(os.path.expandvars(line)))
    if program == "make":
        for step in recipe_of(arguments, engine):
            run_command(step, engine)
    elif program in COMMANDS and not {"|", ">", ">>", "&&"} & set(arguments):
        invoke(program, *arguments)
    else:
        subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("page", RUN_PAGES)
def test_the_examples_run(page, engine, request):
    text = read(page)
    if page != "docs/walkthrough.md":
        request.getfixturevalue("clip_text")
    classifier = request.getfixturevalue("lab").sentiment if "runs/sentiment-20" in text else None
    home = request.getfixturevalue("home")
    if classifier:
        shutil.copytree(classifier / "model", home / "runs/sentiment-20/model")
    blocks = [block for block in blocks_of(text) if block.runs and block.language in ("sh", "python")]
    assert blocks
    names = {}
    for block in blocks:
        if block.language == "python":
            exec(compile(block.text, page, "exec"), names)
        for line in block.commands():
            print("$", line)
            run_command(line, engine)
    for name in (name for block in blocks for name in re.findall(r"--(?:out|html) (\S+)", block.text)):
        assert (home / name).stat().st_size
