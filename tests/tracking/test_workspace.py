import json

import pytest

from mutatis.cli.main import main
from tests.tracking.offline import read_run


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


def test_every_panel_shows_keys_that_runs_log(server, run, small, tiny_gpt2, tmp_path):
    prompts = tmp_path / "prompts.jsonl"
    lines = (
        {"prompt": f"{a} que ella", "counterfactual": f"{a} que él", "candidates": ["es", "va"]}
        for a in ("Dijo", "Vio", "Creo")
    )
    prompts.write_text("\n".join(map(json.dumps, lines)))
    jobs = [
        ("train", *small, "layer=all"),
        ("evaluate", "analysis=ate", *small, "layer=all"),
        ("evaluate", "analysis=geometry", *small),
        ("evaluate", "analysis=masked", *small),
        (
            "evaluate",
            "analysis=heads",
            "analysis.site=output",
            f"model.name={tiny_gpt2}",
            f"prompts.path={prompts}",
        ),
    ]
    logged = [read_run(run(*job, wandb="offline")) for job in jobs]
    keys = {key.split(".")[0] for each in logged for row in each.history for key in row}

    main(["dashboard", "--entity", "ent"])
    (view,) = server.views.values()
    panels = [panel["config"] for section in sections(view) for panel in section["panels"]]
    assert panels[0]["metrics"] == ["test/original/accuracy", "test/augmented/accuracy"]
    shown = {key for p in panels for key in p.get("metrics", []) + p.get("mediaKeys", [])}
    assert shown - keys <= {"figures/reading_and_use"}


def test_with_no_account_it_points_to_the_report(monkeypatch, capsys):
    monkeypatch.delenv("WANDB_MODE")
    with pytest.raises(SystemExit):
        main(["dashboard", "--entity", "ent"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "wandb login" in line
    assert "mutatis report" in line
