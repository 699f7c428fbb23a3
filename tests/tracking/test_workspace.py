import json
import re

import pytest

import mutatis
from mutatis.cli.main import main
from mutatis.results.catalogue import CATALOGUE
from tests.tracking.offline import read_run

NO_MEAN = re.compile(
    r"^(cosine|norm|pc1|random|effect|screen)/|/top/|no_interaction|correlation$|reach"
)


def sections(view):
    return json.loads(view["spec"])["section"]["panelBankConfig"]["sections"]


def test_a_second_call_updates_the_view_and_keeps_its_search(server, capsys):
    main(["dashboard", "--entity", "ent", "--project", "proj"])
    (view,) = server.views.values()
    names = [section["name"] for section in sections(view)]
    assert names == [
        "Correlational against causal probes",
        "Layers",
        "Treatment effects",
        "Mediation",
        "Read or used",
    ]

    spec = json.loads(view["spec"])
    spec["section"]["panelBankConfig"]["sections"].pop()
    spec["section"]["runSets"][0]["search"]["query"] = "mBERT"
    view["spec"] = json.dumps(spec)
    main(["dashboard", "--project", "proj"])
    (view,) = server.views.values()
    assert [section["name"] for section in sections(view)] == names
    assert json.loads(view["spec"])["section"]["runSets"][0]["search"]["query"] == "mBERT"
    created, updated = capsys.readouterr().out.splitlines()
    assert created.startswith("Created")
    assert updated.startswith("Updated")
    assert updated.endswith("/ent/proj?nw=mutatis")


@pytest.mark.drawn
def test_the_workspace_the_report_and_compare_ask_only_for_keys_that_runs_log(
    server, run, small, tiny_gpt2, tmp_path
):
    prompts = tmp_path / "prompts.jsonl"
    lines = (
        {"prompt": f"{a} que ella", "counterfactual": f"{a} que él", "candidates": ["es", "va"]}
        for a in ("Dijo", "Vio", "Creo")
    )
    prompts.write_text("\n".join(map(json.dumps, lines)))
    natural = [*small, "feature=number", "max_examples=4"]
    prompted = [f"model.name={tiny_gpt2}", f"prompts.path={prompts}"]
    lined_up = [f"model.name={tiny_gpt2}", "corpus=sample", "feature=number", "max_examples=4"]
    analyses = {
        "ate": [*small, "layer=all"],
        "geometry": small,
        "scores": small,
        "adjectives": small,
        "neurons": [f"model.name={tiny_gpt2}", f"prompts.path={prompts}"],
        "subsets": [*prompted, "analysis.greedy=1", "analysis.site=output"],
        "totals": prompted,
        "tokens": prompted,
        "paths": lined_up,
        "circuit": [
            *lined_up,
            "analysis.edges=40",
            "analysis.sizes=[20]",
            "analysis.audit_edges=2",
        ],
        "interchange": [*prompted, "analysis.das_steps=1"],
        "masked": small,
        "heads": [*prompted, "analysis.site=output"],
        "agreement": [*natural, "analysis.trace_multiple=1"],
        "steering": [*natural, "analysis.das_steps=1", "analysis.selectivity=false"],
    }
    kinds = ("data=original", "data=augmented")
    folders = [run("train", *small, "layer=all", data, wandb="offline") for data in kinds]
    for name, settings in analyses.items():
        folders.append(run("evaluate", f"analysis={name}", *settings, wandb="offline"))
        metrics = json.loads((folders[-1] / "metrics.json").read_text())
        assert set(CATALOGUE[name].columns.values()) - {"stereotype/all/te"} <= set(metrics)
        # compare checks each metric's values by item against the run's own figure.
        table = mutatis.compare(
            folders[-1], folders[-1], metrics="all/*" if "all/n" in metrics else "*"
        )
        assert table["paired"].all()
        means = {key for key in metrics if f"{key}_low" in metrics and not NO_MEAN.search(key)}
        if name == "interchange":  # a maximum over regions is no mean; its held-out twin is one
            means = {key for key in means if key.replace("/", "/held_out_") not in metrics}
        assert means <= set(mutatis.load_result(folders[-1]).by_item)
        assert table["metric"].isin(metrics).any() == (name != "adjectives")
    keys = {key.split(".")[0] for each in folders for row in read_run(each).history for key in row}

    main(["dashboard", "--entity", "ent"])
    (view,) = server.views.values()
    panels = [panel["config"] for section in sections(view) for panel in section["panels"]]
    assert panels[0]["metrics"] == ["test/original/accuracy", "test/augmented/accuracy"]
    shown = {key for p in panels for key in p.get("metrics", []) + p.get("mediaKeys", [])}
    assert shown <= keys
    assert "layers/causal_minus_correlational/test/augmented/accuracy_low" in shown
    assert "tables/causal_minus_correlational" in view["spec"]


def test_with_no_account_it_points_to_the_report(monkeypatch, capsys):
    monkeypatch.delenv("WANDB_MODE")
    with pytest.raises(SystemExit):
        main(["dashboard", "--entity", "ent"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "wandb login" in line
    assert "mutatis report" in line
