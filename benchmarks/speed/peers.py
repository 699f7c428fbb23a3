"""The same sweeps as a careful user would write them with other tools.

They get our token ids, with duplicate inputs already merged, and their unpatched runs are not
timed. The batched ones use no padding and compute logits only where they are read.
"""

import warnings
from functools import partial

import torch

_HELD = ("attn.hook_z", "hook_mlp_out")


def outcomes(logits, text, first=0):
    """The text's log-odds in each row, from logits that start at position `first`."""
    scores = logits.log_softmax(-1).double()
    return sum(weight * scores[:, at - first, token] for at, token, weight in text.readings)


def _span(text):
    positions = [reading.position for reading in text.readings]
    return min(positions), max(positions) + 1


class TransformerLens:
    def __init__(self, name):
        from transformer_lens.model_bridge import TransformerBridge

        self.model = TransformerBridge.boot_transformers(name, device="cpu").eval()

    def prepare(self, example):
        """The counterfactual's attention, and the original's outcome."""
        donors, before = [], 0
        for run in example.passes:
            _, cache = self.model.run_with_cache(
                torch.tensor([run.counterfactual.ids]),
                names_filter=lambda name: name.endswith("hook_pattern"),
            )
            donors.append(cache)
            before += outcomes(self.model(torch.tensor([run.original.ids])), run.original)
        return donors, before

    def one_pass_a_head(self, example, donors, layer):
        """As its patching functions do, with both candidates in one batch."""
        name, rows = f"blocks.{layer}.attn.hook_pattern", len(example.passes[0].heads_at)
        texts = [run.original for run in example.passes]
        ids = torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(t.ids) for t in texts], batch_first=True
        )

        def patch(pattern, hook, head):
            pattern[:, head, :rows, :rows] = donors[0][name][0, head, :rows, :rows]
            return pattern

        found = []
        for head in range(self.model.cfg.n_heads):
            logits = self.model.run_with_hooks(ids, fwd_hooks=[(name, partial(patch, head=head))])
            logits = logits[:, rows - 1 :]
            found.append(sum(outcomes(logits[[k]], t, rows - 1) for k, t in enumerate(texts)))
        return torch.cat(found)

    def residuals(self, example):
        (run,) = example.passes
        _, cache = self.model.run_with_cache(torch.tensor([run.counterfactual.ids]))
        return cache, outcomes(self.model(torch.tensor([run.original.ids])), run.original)

    def its_own_function(self, text, donors):
        from transformer_lens.patching import get_act_patch_resid_pre

        def metric(logits):
            return outcomes(logits[:, -1:], text, len(text.ids) - 1)[0]

        return get_act_patch_resid_pre(self.model, torch.tensor([text.ids]), donors, metric)

    def tokens_batched(self, text, donors):
        """One pass a layer, with a row for each token."""
        places, found = torch.arange(len(text.ids)), []

        def patch(stream, hook, name):
            stream[places, places] = donors[name][0]
            return stream

        for layer in range(self.model.cfg.n_layers):
            name = f"blocks.{layer}.hook_resid_pre"
            logits = self.model.run_with_hooks(
                torch.tensor([text.ids] * len(places)),
                fwd_hooks=[(name, partial(patch, name=name))],
                logits_to_keep=1,
            )
            found.append(outcomes(logits[:, -1:], text, len(text.ids) - 1))
        return torch.stack(found)

    def one_pass_a_path(self, text, own, donors, layer):
        """To the logits: one head from the counterfactual, with all other heads and MLPs held."""

        def hold(value, hook, name, head):
            value[:] = own[name]
            if name == f"blocks.{layer}.attn.hook_z":
                value[:, :, head] = donors[name][:, :, head]
            return value

        found, ids = [], torch.tensor([text.ids])
        names = [f"blocks.{n}.{x}" for n in range(self.model.cfg.n_layers) for x in _HELD]
        for head in range(self.model.cfg.n_heads):
            hooks = [(name, partial(hold, name=name, head=head)) for name in names]
            logits = self.model.run_with_hooks(ids, fwd_hooks=hooks, logits_to_keep=1)
            found.append(outcomes(logits[:, -1:], text, len(text.ids) - 1))
        return torch.cat(found)

    def batched(self, example, donors, layer):
        name, heads = f"blocks.{layer}.attn.hook_pattern", torch.arange(self.model.cfg.n_heads)

        def patch(pattern, hook, donor, rows):
            pattern[heads, heads, :rows] = donor[0, :, :rows]
            return pattern

        found = 0
        for run, donor in zip(example.passes, donors, strict=True):
            first, stop = _span(run.original)
            logits = self.model.run_with_hooks(
                torch.tensor([run.original.ids] * len(heads)),
                fwd_hooks=[(name, partial(patch, donor=donor[name], rows=len(run.heads_at)))],
                logits_to_keep=stop - first,
            )
            found += outcomes(logits[:, first - stop :], run.original, first)
        return found


class NNsight:
    def __init__(self, network, masked):
        import nnsight

        warnings.filterwarnings("ignore", ".*which nnsight already serves")
        network.set_attn_implementation("eager")
        self.model, self.heads = nnsight.NNsight(network), network.config.num_attention_heads
        if masked:
            self.blocks = self.model.bert.encoder.layer
            self.attention = [block.attention.self for block in self.blocks]
            self.head = self.model.cls
        else:
            self.blocks = self.model.transformer.h
            self.attention = [block.attn for block in self.blocks]
            self.head = self.model.lm_head

    def prepare(self, example):
        donors, before = [], 0
        for run in example.passes:
            with self.model.trace(torch.tensor([run.counterfactual.ids]), output_attentions=True):
                output = self.model.output.save()
            with self.model.trace(torch.tensor([run.original.ids]), output_hidden_states=True):
                unpatched = self.model.output.save()
            donors.append((output.attentions, unpatched.hidden_states))
            before += outcomes(unpatched.logits, run.original)
        return donors, before

    def batched(self, example, donors, layer, skip=False):
        heads, found = torch.arange(self.heads), 0
        for run, (donor, states) in zip(example.passes, donors, strict=True):
            (first, stop), rows = _span(run.original), len(run.heads_at)
            with self.model.trace(torch.tensor([run.original.ids] * self.heads)):
                for lower in range(layer if skip else 0):
                    self.blocks[lower].skip(states[lower + 1].repeat(self.heads, 1, 1))
                inside = self.attention[layer].source.attention_interface_1.source
                pattern = inside.nn_functional_softmax_0.output
                pattern[heads, heads, :rows] = donor[layer][0, :, :rows]
                self.head.input = self.head.input[:, first:stop]
                logits = self.model.output.logits.save()
            found += outcomes(logits, run.original, first)
        return found


def neurons_with_hooks(network, example, neurons):
    """GPT-2 with forward hooks: one batch, a row for each (layer, neuron), and only two logits.

    This runs the unpatched passes, and returns the sweep to time.
    """
    (run,) = example.passes
    ((position, _),) = run.vectors_at
    modules = [network.transformer.wte, *(block.mlp for block in network.transformer.h)]
    direction = sum(w * network.lm_head.weight[token] for _, token, w in run.original.readings)
    donors = {}

    def keep(module, _, output):
        donors[module] = output[0, position]

    def patch(module, _, output):
        (rows,) = (neurons[:, 0] == modules.index(module)).nonzero().T
        output[rows, position, neurons[rows, 1]] = donors[module][neurons[rows, 1]]

    def outcome(batch, hook=lambda *_: None):
        handles = [module.register_forward_hook(hook) for module in modules]
        hidden = network.transformer(torch.tensor(batch), use_cache=False).last_hidden_state
        for handle in handles:
            handle.remove()
        return hidden[:, -1].double() @ direction.double()

    outcome([run.counterfactual.ids], keep)
    before = outcome([run.original.ids])
    return lambda: outcome([run.original.ids] * len(neurons), patch) - before
