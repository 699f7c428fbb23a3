"""The manual's examples run, its long commands compose, and its links lead somewhere."""

import re
import shlex
import shutil
from importlib.metadata import version
from pathlib import Path

import nbclient
import nbformat
import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from docs import make_reference
from mutatis.analyses.base import Inputs
from mutatis.cli import launch
from mutatis.cli.main import main
from mutatis.data.corpora import SAMPLE, CorpusSpec
from mutatis.jobs.job import build_job
from mutatis.jobs.settings import Settings, validated
from mutatis.models.families import FAMILIES
from mutatis.models.loading import ModelSpec

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
JOB = re.compile(r"(?:python (train|evaluate)\.py|mutatis (train|evaluate))\b(.*)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    """Those in shell blocks and in running text, except the ones with a placeholder."""
    lines = "".join(blocks(page, "(?:bash|sh)")).replace("\\\n", " ").splitlines()
    lines += re.findall(r"(?<!`)`([^`\n]+)`", page.read_text())
    lines = [line.partition(" #")[0].strip() for line in lines]
    return [line for line in lines if not re.search(r"…|\b[A-Z]+\b(?!=)|\$", line)]


def jobs():
    found = (JOB.fullmatch(line) for page in PAGES for line in commands(page))
    return sorted({f"{m[1] or m[2]}{m[3]}" for m in found if m and "=" in m[3]})


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, tiny_bert):
    """A folder with the files that the manual supposes a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copy(SAMPLE, folder / "my.conllu")
    # A folder of that name comes before the hub's model, which takes most of a minute.
    shutil.copytree(tiny_bert, folder / "google-bert/bert-base-multilingual-cased")
    settings = ["corpus=sample", f"model.name={tiny_bert}", "max_pairs=40", "wandb.mode=disabled"]
    main(["train", *settings, f"output_dir={folder}/outputs/my-run"])
    return folder


@pytest.fixture
def reader(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    families = dict(FAMILIES)
    yield workspace
    FAMILIES.clear()
    FAMILIES.update(families)


@pytest.mark.parametrize("line", jobs())
def test_a_job_composes(reader, line):
    line = re.sub(r"checkpoint=\S+:latest", "checkpoint=outputs/my-run", line)  # an artifact
    command, *arguments = shlex.split(line)
    overrides = OverridesParser.create().parse_overrides(
        [launch._quoted(each) for each in arguments if "=" in each and not each.startswith("hydra")]
    )
    last_point = [
        f"{each.get_key_element()}={list(each.sweep_string_iterator())[-1]}"
        if each.is_sweep_override()
        else each.input_line
        for each in overrides
    ]
    with initialize_config_dir(str(launch.CONFIGS), version_base="1.3"):
        config = compose(command, [*last_point, "output_dir=unused"])
    analysis, _ = build_job(command, validated(Settings, OmegaConf.to_object(config)))
    assert callable(analysis.evaluate)


def test_the_quick_commands_run(reader):
    quick = re.compile(r"mutatis (augment \S+\.conllu|report outputs) .*--out (\S+).*")
    found = [m for page in PAGES for line in commands(page) if (m := quick.fullmatch(line))]
    assert {match[1].split()[0] for match in found} == {"augment", "report"}
    for match in found:
        if "--lexicon" not in match[0] and "--language" not in match[0]:
            main(shlex.split(match[0])[1:])
            assert (reader / match[2]).stat().st_size


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, id=page.name) for page in PAGES if blocks(page, "python")],
)
def test_the_python_examples_run(reader, page):
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert names.keys() - {"__name__", "__builtins__"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_example_analysis_measures(reader, tiny_bert):
    names = {}
    exec(blocks(ROOT / "docs/extending.md", "python")[-1], names)
    inputs = Inputs(ModelSpec(str(tiny_bert)), CorpusSpec("sample"), max_pairs=20)
    found = names["Distance"]().run(inputs).metrics
    assert 0 < found["distance_low"] < found["distance"] < found["distance_high"]


def test_the_tutorial_runs_and_shows_its_results(tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.setenv("TUTORIAL_MODEL", str(tiny_gpt2))
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    assert sum("image/png" in each for each in shown) == 2
    assert any("The causal probe reads tense" in each.get("text/html", "") for each in shown)


def test_the_settings_reference_is_current():
    stored = make_reference.PAGE.read_text(encoding="utf-8")
    assert stored == make_reference.page(), "run python docs/make_reference.py"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert linked == {page.name for page in PAGES[1:]}


def test_the_citation_is_of_this_version_and_both_papers():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == version("mutatis")
    assert len(citation["references"]) == 2
