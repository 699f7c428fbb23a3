import json

import numpy as np
import pytest
from scipy import stats

import mutatis
from mutatis.analyses.mediators.screen_audit import _sum_error
from mutatis.effects.best_cells import first_half
from mutatis.effects.intervals import Resamples
from mutatis.mediation import mediate
from mutatis.mediation.engines import FastEngine
from mutatis.mediation.outcomes.metrics import effect
from mutatis.mediation.sites import Unit
from mutatis.mediation.sweeps.runner import Runner
from mutatis.models.loading import ModelSpec
from mutatis.results.folder import read_csv
from tests.tiny import save_tiny

PROMPTS = [
    {
        "prompt": f"{opening} el {rest}",
        "counterfactual": f"{opening} la {rest}",
        "candidates": candidates,
        "statistic": number,
    }
    for number, (opening, rest, candidates) in enumerate(
        [
            ("Ayer", "niño", ["era de", "un"]),
            ("Ayer", "de que", ["un", "era de"]),
            ("$x^2$ y", "casa", ["los", "las"]),
            ("=SUM(A1)", "que", ["en la", "en el"]),
            ("Hoy", "día de", ["que", "<script>"]),
            ("Y", "un", ["de", "en"]),
            ("Y con", "mar", ["la", "el"]),
        ]
    )
]
UNEVEN = {"prompt": "Y el de", "counterfactual": "Y zyxwv de", "candidates": ["un", "la"]}
TOO_LONG = {**PROMPTS[0], "prompt": "de " * 200 + "el", "counterfactual": "de " * 200 + "la"}


def write(path, prompts):
    path.write_text("".join(json.dumps(each) + "\n" for each in prompts))
    return path


@pytest.fixture
def evaluate(run, tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "cache"))

    def job(analysis, *settings, prompts=PROMPTS, model=tiny_gpt2):
        source = [f"prompts.path={write(tmp_path / 'prompts.jsonl', prompts)}"] if prompts else []
        folder = run("evaluate", f"analysis={analysis}", f"model.name={model}", *source, *settings)
        with np.load(folder / "effects.npz") as arrays:
            return json.loads((folder / "metrics.json").read_text()), dict(arrays), folder

    return job


def alone(folder, prompt, **options):
    model = ModelSpec(str(folder)).load(head=True)
    texts = (prompt[key] for key in ("prompt", "counterfactual", "candidates"))
    return mediate(model.network, model.tokenizer, *texts, engine="reference", **options)


def test_totals_are_each_prompts_own(evaluate, tiny_gpt2):
    metrics, arrays, _ = evaluate("totals", prompts=[UNEVEN, *PROMPTS[:2]])
    expected = [alone(tiny_gpt2, each).total() for each in (UNEVEN, *PROMPTS[:2])]
    np.testing.assert_allclose(arrays["te"], expected, atol=1e-5)
    assert metrics["all/te"] == pytest.approx(np.mean(expected), abs=1e-5)


def test_heads_gives_each_prompt_its_own_effects_and_counts_the_rest(evaluate, tiny_gpt2):
    metrics, arrays, folder = evaluate(
        "heads", "analysis.protocol=vig", prompts=[UNEVEN, *PROMPTS, TOO_LONG]
    )
    assert (metrics["all/n"], metrics["skipped/prompts"]) == (7, 2)
    rows = [json.loads(line) for line in (folder / "examples.jsonl").read_text().splitlines()]
    assert rows == PROMPTS
    for row in (1, 4):
        one = alone(tiny_gpt2, PROMPTS[row], protocol="vig")
        layers = [Unit("attention", layer) for layer in (0, 1)]
        expected = {
            "te": one.total(),
            "nie": one.indirect(),
            "nde": one.direct(),
            "nie_layer": [one.through(layer) for layer in layers],
            "nde_layer": [one.around(layer) for layer in layers],
            "nie_all": one.through(*layers),
            "nde_all": one.around(*layers),
        }
        for name, value in expected.items():
            np.testing.assert_allclose(arrays[name][row], value, atol=1e-4, err_msg=name)

    kept = arrays["filtered"]
    assert 0 < metrics["filtered/n"] == kept.sum() < 7
    assert metrics["filtered/nie_sum"] == pytest.approx(arrays["nie"][kept].sum() / kept.sum())
    assert metrics["all/te_low"] < metrics["all/te"] < metrics["all/te_high"]
    assert metrics["noise_floor"] < 1e-5
    correlation = np.corrcoef(range(7), np.log1p(arrays["te"]))[0, 1]
    assert metrics["all/correlation"] == pytest.approx(correlation)
    x, y = arrays["nie"].ravel(), (arrays["te"][:, None, None] - arrays["nde"]).ravel()
    assert metrics["all/no_interaction/slope"] == pytest.approx(np.polyfit(x, y, 1)[0])
    assert metrics["all/no_interaction/r2"] == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)
    assert "$" in (folder / "examples.jsonl").read_text()
    assert len(list(folder.glob("figures/*.png"))) == 7


def test_another_metric_needs_no_model_pass(evaluate, monkeypatch):
    _, first, _ = evaluate("heads")
    monkeypatch.setattr(Runner, "_fresh", None)
    _, second, _ = evaluate("heads", "analysis.metric=total_variation")
    expected = effect("total_variation", first["log_odds"][:, 0], first["log_odds_indirect"])
    np.testing.assert_array_equal(second["nie_all"], expected[:, -1])


def test_one_uneven_prompt_runs_on_a_masked_models_outputs(evaluate, tiny_bert):
    settings = "analysis.site=output", "analysis.scheme=5"
    metrics, arrays, _ = evaluate("heads", *settings, prompts=[UNEVEN], model=tiny_bert)
    assert (metrics["all/n"], metrics["filtered/n"], metrics["filtered/te"]) == (1, 0, None)
    expected = alone(tiny_bert, UNEVEN, scheme=5).indirect("output")
    np.testing.assert_allclose(arrays["nie"][0], expected, atol=1e-4)


def test_other_weights_never_get_saved_effects(evaluate, tmp_path):
    folder = save_tiny("gpt2", tmp_path / "model", seed=7)
    variants = [(), ("model.random=true",), ("model.random=true", "seed=1")]
    variants += [("trainer.precision=bf16-true",)]
    runs = [evaluate("heads", *each, prompts=PROMPTS[:1], model=folder) for each in variants]
    runs.append(evaluate("heads", prompts=PROMPTS[:1], model=save_tiny("gpt2", folder, seed=8)))
    assert len({arrays["nie"].tobytes() for _, arrays, _ in runs}) == 5
    assert all(0 <= metrics["noise_floor"] < 0.1 for metrics, _, _ in runs)


def test_a_killed_run_resumes_with_the_same_results(evaluate, monkeypatch, tmp_path):
    _, whole, _ = evaluate("heads", "analysis.resume=false")
    sweep, calls = FastEngine.sweep, []

    def dying(*arguments, **options):
        calls.append(None)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return sweep(*arguments, **options)

    monkeypatch.setattr(FastEngine, "sweep", dying)
    with pytest.raises(SystemExit):
        evaluate("heads")
    next(tmp_path.glob("cache/mediation/*/*totals/*.npz")).write_bytes(b"\x93NUM")
    _, resumed, _ = evaluate("heads")
    assert len(calls) == 6 + 6 + 2 + 1  # both ways, the noise floor and the killed one
    for name, values in whole.items():
        np.testing.assert_array_equal(resumed[name], values)


def test_exchanged_candidates_reuse_saved_results(evaluate, monkeypatch):
    _, first, _ = evaluate("heads", "analysis.metric=log_odds")
    monkeypatch.setattr(Runner, "_fresh", None)
    exchanged = [{**each, "candidates": each["candidates"][::-1]} for each in PROMPTS]
    _, second, _ = evaluate("heads", "analysis.metric=log_odds", prompts=exchanged)
    np.testing.assert_allclose(second["nie"], -first["nie"])


def test_screened_neurons_are_exact_just_where_marked(evaluate):
    _, exact, _ = evaluate("neurons")
    settings = "method=screened", "exact_examples=3", "audit_neurons=10"
    metrics, found, _ = evaluate("neurons", *(f"analysis.{each}" for each in settings))
    marked = found["exact_examples"][:, None, None] & found["exact_neurons"]
    assert found["exact_examples"].sum() == 3
    assert metrics["exact_share"] == pytest.approx(marked.mean())
    for name in ("nie", "nde"):
        np.testing.assert_allclose(found[name][marked], exact[name][marked], atol=1e-4)
        assert np.abs(found[name] - exact[name]).max() > 1e-3
    assert metrics["screen/audit/correlation"] > 0.8


def test_the_audit_gives_the_screens_error_in_the_sum(evaluate):
    exact, _, _ = evaluate("neurons")
    plain, _, _ = evaluate("neurons", "analysis.method=screened", "analysis.exact_examples=0")
    truth, key = plain["all/nie_sum"] - exact["all/nie_sum"], "screen/nie_sum_error"
    assert abs(truth) > 1e-3
    whole, _, _ = evaluate("neurons", "analysis.method=screened", "analysis.audit_neurons=96")
    assert whole[key] == pytest.approx(truth, abs=1e-4)
    part, _, _ = evaluate("neurons", "analysis.method=screened", "analysis.audit_neurons=40")
    assert part[f"{key}_low"] < truth < part[f"{key}_high"]
    assert 0 < part["screen/direct/relative_error"] < 1


def test_profession_totals_follow_their_rules(evaluate, public_data):
    settings = "max_examples=40", "analysis.exact_examples=0", "analysis.metric=log_odds"
    for edit in ("ratings", "preference"):
        metrics, arrays, _ = evaluate("neurons", *settings, f"prompts.edit={edit}", prompts=None)
        assert metrics["stereotype/all/te"] == pytest.approx(
            metrics[f"stereotype/all/te_by_{edit}"], abs=1e-4
        )
    assert (arrays["log_odds"][:, 0] < 0).all()  # against the model's preference


def test_greedy_takes_the_best_next_head(evaluate, tiny_gpt2):
    settings = "analysis.greedy=3", "analysis.holdout=0.4"
    metrics, arrays, folder = evaluate("subsets", *settings, prompts=PROMPTS[:5])
    assert (metrics["all/n"], metrics["held_out/all/n"]) == (3, 2)
    ones = [alone(tiny_gpt2, each) for each in PROMPTS[:5]]
    choosing = [one for one, held in zip(ones, arrays["held_out"], strict=True) if not held]
    heads = [Unit("head_output", layer, head) for layer in range(2) for head in range(4)]

    def value(units):
        return np.mean([one.through(*units) for one in choosing])

    sign, chosen = np.sign(value(heads)), []
    for _ in range(3):
        rest = [head for head in heads if head not in chosen]
        chosen.append(max(rest, key=lambda head: sign * value([*chosen, head])))
    order = read_csv(folder / "tables/order.csv").query("method == 'greedy'")
    assert list(zip(order["layer"], order["unit"], strict=True)) == [u[1:3] for u in chosen]
    expected = [one.through(*chosen) for one in ones]
    np.testing.assert_allclose(arrays["greedy"][:, -1], expected, atol=1e-4)
    curve = sign * arrays["top_k"][~arrays["held_out"]].mean(0)
    assert metrics["all/top_k/reach"] == 1 + np.argmax(curve >= curve[-1] - 1e-6)


def test_subsets_are_scored_on_another_file(evaluate, tmp_path):
    other = write(tmp_path / "other.jsonl", PROMPTS[5:])
    settings = "analysis.greedy=0", f"analysis.holdout={other}"
    _, arrays, _ = evaluate("subsets", *settings, prompts=PROMPTS[:5])
    assert arrays["held_out"].tolist() == [False] * 5 + [True] * 2


def test_exact_neurons(evaluate, tiny_gpt2):
    metrics, arrays, folder = evaluate("neurons", prompts=[*PROMPTS, UNEVEN])
    one = alone(tiny_gpt2, UNEVEN)
    np.testing.assert_allclose(arrays["nie"][-1], one.indirect("neuron"), atol=1e-4)
    np.testing.assert_allclose(arrays["nde"][-1], one.direct("neuron"), atol=1e-4)
    assert metrics["exact_share"] == 1
    assert metrics["all/nie_sum"] == pytest.approx(arrays["nie"].sum() / 8, abs=1e-4)
    nie, prompts, single, joint = arrays["nie"][:, 1], [*PROMPTS, UNEVEN], [], []
    groups = mutatis.load_result(folder).by_item["all/te"].sample.groups
    first = first_half(groups, 0)
    for scored, choosing in (
        (first, ~first),
        (~first, first),
    ):  # each scores the other's top neurons
        top = np.argsort(-np.sign(metrics["all/te"]) * nie[choosing].mean(0))[:2]
        units = [Unit("neuron", 1, int(neuron)) for neuron in top]
        single += list(nie[scored][:, top].mean(1))
        joint += [alone(tiny_gpt2, prompts[k]).through(*units) for k in np.flatnonzero(scored)]
    layers = read_csv(folder / "tables/layers.csv")
    assert layers["mean"][1] == pytest.approx(np.mean(single), abs=1e-6)
    assert layers["joint"][1] == pytest.approx(np.mean(joint), abs=1e-4)


def test_the_audit_stands_for_the_neurons_that_were_not_measured():
    in_top, in_audit = np.arange(30) < 10, np.arange(30) >= 8  # 22 of 110, two of them at the top
    errors = np.tile(np.where(in_top, 5.0, 1.0), (25, 1))
    found = _sum_error(errors, Resamples(np.arange(25)), in_top, in_audit, 110)
    assert found.value == pytest.approx(10 * 5 + 100 * 1)


def test_neuron_subsets_grow_in_blocks_up_to_the_total_effect(evaluate):
    settings = "analysis.site=neuron", "analysis.block=10", "analysis.steps=4", "analysis.holdout=0"
    _, arrays, folder = evaluate("subsets", *settings)
    assert json.loads((folder / "run.json").read_text())["labels"]["method"] == "exact"
    assert arrays["top_k_sizes"].tolist() == [10, 20, 30, 40, 50, 70, 90, 96]
    np.testing.assert_allclose(arrays["top_k"][:, -1], arrays["te"], atol=1e-4)


def test_prompts_that_all_fail_say_why(evaluate, capsys):
    with pytest.raises(SystemExit):
        evaluate("heads", prompts=[TOO_LONG])
    assert "1 because the text is past the model's limit" in capsys.readouterr().err


@pytest.mark.drawn
def test_one_group_has_no_interval(evaluate, capsys):
    metrics, _, _ = evaluate("heads", "layer=1", prompts=[p | {"group": "all"} for p in PROMPTS])
    assert metrics["all/te"] is not None
    assert metrics["all/te_low"] is metrics["all/te_high"] is None
    notices = capsys.readouterr().err
    assert "the bounds are null" in notices
    assert "layer will have no effect" in notices


def test_held_out_prompts_exclude_those_that_choose(evaluate, tmp_path):
    held = write(tmp_path / "held.jsonl", PROMPTS[3:])
    settings = [f"analysis.holdout={held}", "analysis.greedy=0"]
    metrics, _, _ = evaluate("subsets", *settings, prompts=PROMPTS[:5])
    assert (metrics["held_out/all/n"], metrics["skipped/held_out"]) == (2, 2)


def test_a_prompt_with_its_own_mask_is_left_out(evaluate, tiny_bert):
    mask = ModelSpec(str(tiny_bert)).load().tokenizer.mask_token
    masked = PROMPTS[0] | {"prompt": f"el {mask} de", "counterfactual": f"la {mask} de"}
    metrics, _, folder = evaluate("heads", prompts=[masked, *PROMPTS[:2]], model=tiny_bert)
    assert metrics["all/n"] == 2
    assert "has a mask token" in (folder / "tables/skipped.csv").read_text()


def test_the_paper_scores_top_neurons_on_the_prompts_that_chose_them(tiny_gpt2):
    result = mutatis.run("neurons", model=tiny_gpt2, prompts=PROMPTS, protocol="vig")
    nie, sign = result.arrays["nie"][:, 1], np.sign(result.metrics["all/te"])
    top = np.argsort(-sign * nie.mean(0))[:2]
    assert result.tables["layers"]["mean"][1] == pytest.approx(nie[:, top].mean(), abs=1e-6)
    assert result.finding.endswith("on prompts that also chose them.")


def test_the_strongest_head_s_interval_is_wider_than_its_own(tiny_gpt2):
    result = mutatis.run("heads", model=tiny_gpt2, prompts=PROMPTS)
    layer, head, value, high = (
        result.metrics[f"all/top/{k}"] for k in ("layer", "head", "nie", "nie_high")
    )
    values = result.by_item[f"heads/{layer:.0f}.{head:.0f}/nie"].sample.values
    assert value == pytest.approx(values.mean())
    assert high - value > 1.2 * stats.t.isf(0.025, len(values) - 1) * stats.sem(values)
