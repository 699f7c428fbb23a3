"""Runs a batch of patches over one packed tree, each patch joining at its own layer.

Until its first site a patch equals the unpatched run, and so do the tokens that it cannot reach.
Both are taken from one recorded pass. The rest goes through transformers' own blocks.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor

from mutatis.mediation.engines.fast.denominators import denominator_changes
from mutatis.mediation.engines.fast.kernels import Derived
from mutatis.mediation.engines.fast.trees import Plan, Tree
from mutatis.mediation.engines.scoring import finite, head_features, logits_of
from mutatis.mediation.hooks import MEMORY, Edit, at_tokens, intervene, overwrite, record, until
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Site, kind_of
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

Masks = Mapping[Site, Tensor]
Rows = Tensor | slice


class RecordedTree:
    """One plan's recorded pass, with the `held` units patched, and the sweeps from it."""

    def __init__(
        self,
        model: LanguageModel,
        plan: Plan,
        sites: list[Site],
        held: Patches,
        kept: Derived | None = None,
    ) -> None:
        network, self.kept = model.network, {} if kept is None else kept
        self.model, self.plan, self.family = model, plan, family_of(network)
        self.blocks = network.get_submodule(self.family.blocks)
        self.unembedding = network.get_output_embeddings()
        self.mask = self._additive(plan.target.sees)
        self.patched = {kind: (at >= 0).to(network.device) for kind, at in plan.sources.items()}
        self.donors = self._record_donors(sites) if sites else {}
        self.rotations: dict[Any, tuple[Tensor, ...] | None] = {}  # they may differ by block

        self.denominators = plan.denominators
        self.normalised = self.denominators.any(1).to(network.device)

        self.states, self.memories = self._record_target({})
        self.held_shift = torch.zeros(1, dtype=torch.float64)
        if held.sites:
            states, memories = self._record_target(
                self._edits(held.masks(model, plan.target.depths), slice(None))
            )
            self.held_shift = self._read(states[-1][:, plan.first_read :])
            self.states, self.memories = states, memories

    def shifts(self, patches: Patches, starts: Tensor) -> Tensor:
        """[patch, example]: the change in each outcome. `starts` must ascend."""
        masks = patches.masks(self.model, self.plan.target.depths)
        live, last = slice(self.plan.fixed, None), len(self.blocks)
        hidden = self.states[0][:0, live]
        for stage in range(int(starts[0]), last + 1):
            running, joined = len(hidden), int((starts <= stage).sum())
            here = {site: mask for site, mask in masks.items() if site.stage == stage}
            if stage == last:
                live = slice(self.plan.first_read, None)
            parts = []
            if running:
                parts.append(self._advance(stage, hidden, _among(here, 0, running), live))
            if joined > running:
                parts.append(self._enter(stage, _among(here, running, joined), live))
            hidden = torch.cat(parts) if len(parts) > 1 else parts[0]
        idle = self.states[last][:, self.plan.first_read :]
        if len(hidden) < len(patches):
            idle = idle.expand(len(patches) - len(hidden), -1, -1)
            hidden = torch.cat([hidden, idle]) if len(hidden) else idle
        return self.held_shift + self._read(hidden)

    def final_states(self, moves: Mapping[int, Tensor]) -> Tensor:
        """[move, read token, width], after each of `moves` [move, token, width] is added to the
        stream before its block. The blocks must ascend. Gradients flow through it."""
        live, last = slice(self.plan.fixed, None), len(self.blocks)
        hidden = self.states[0][:0, live]
        for layer in range(min(moves), last):
            if layer in moves:
                hidden = torch.cat([hidden, (self.states[layer] + moves[layer])[:, live]])
            rows = live if layer + 1 < last else slice(self.plan.first_read, None)
            hidden = self._advance(layer + 1, hidden, {}, rows)
        return hidden

    def _enter(self, stage: int, masks: Masks, live: slice) -> Tensor:
        """Patches' first stage. Its input is the recorded one, so only patched tokens change."""
        count = len(next(iter(masks.values())))
        touched = torch.stack([self.patched[site.kind] for site in masks]).any(0)
        rows = touched[live].nonzero()[:, 0] + live.start
        state = self.states[stage][:, live].repeat(count, 1, 1)
        if not len(rows):
            return state
        edits = self._edits(masks, rows)
        if stage == 0:
            state[:, rows - live.start] = self._embed(rows, count, edits)
            return state
        hidden = self.states[stage - 1][:, rows]
        if any(kind_of(site.kind).part not in ("stream", "neurons") for site in masks):
            hidden = hidden.expand(count, -1, -1)  # else the edit itself makes the batch
        keys, values = self.memories[stage - 1]
        edits[Site(MEMORY, stage - 1)] = lambda _: (keys, values, self.mask[:, :, rows])
        state[:, rows - live.start] = self._block(stage - 1, hidden, rows, edits)
        return state

    def _advance(self, stage: int, hidden: Tensor, masks: Masks, rows: slice) -> Tensor:
        """One block. Tokens before `rows` are not wanted after it, and give only their memory."""
        layer, fixed = stage - 1, self.plan.fixed
        site = Site(MEMORY, layer)
        earlier = [
            [each[:, :, :fixed].expand(len(hidden), -1, -1, -1)] if fixed else []
            for each in self.memories[layer]
        ]
        if silent := rows.start - fixed:
            unread = slice(fixed, rows.start)
            memory = until(
                self.model, site, lambda: self._block(layer, hidden[:, :silent], unread, {})
            )
            earlier = [[*old, new] for old, new in zip(earlier, memory[:2], strict=True)]

        def extend(memory: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            keys, values = (
                torch.cat([*old, new], dim=2) if old else new
                for old, new in zip(earlier, memory[:2], strict=True)
            )
            return keys, values, self.mask[:, :, rows]

        edits = {site: extend, **self._edits(masks, rows)}
        return self._block(layer, hidden[:, silent:], rows, edits)

    def _read(self, hidden: Tensor) -> Tensor:
        """[patch, example]: the change in each outcome from the recorded pass."""
        plan, recorded = self.plan, self.states[-1][0, self.plan.first_read :]
        changed, before = (hidden != recorded).any(-1), head_features(self.model, recorded)
        after = before.repeat(len(hidden), 1, 1)
        after[changed] = head_features(self.model, hidden[changed])
        tokens = plan.tokens.to(hidden.device)
        logits = logits_of(self.model, after[:, plan.rows], tokens)
        logits -= logits_of(self.model, before[plan.rows], tokens)
        denominators = denominator_changes(
            self.unembedding, before, after, changed & self.normalised, self.kept
        )
        return finite(logits @ plan.weights - denominators @ self.denominators)

    def _edits(self, masks: Masks, rows: Rows) -> dict[Site, Edit]:
        edits = {}
        for site, where in masks.items():
            where = where[:, rows] if where.shape[1] > 1 else where
            where = where & self.patched[site.kind][rows, None]
            edits[site] = overwrite(site.kind, at_tokens(site.kind, self.donors[site], rows), where)
        return edits

    def _block(self, layer: int, hidden: Tensor, rows: Rows, edits: dict[Site, Edit]) -> Tensor:
        options = {}
        if (rotations := self.rotations[self.blocks[layer]]) is not None:
            options["position_embeddings"] = tuple(each[:, rows] for each in rotations)
        with intervene(self.model, edits):
            return self.blocks[layer](hidden.contiguous(), **options)

    def _embed(self, rows: Tensor, count: int, edits: dict[Site, Edit]) -> Tensor:
        target, rows = self.plan.target, rows.cpu()
        part = Tree(target.tokens[rows], target.depths[rows], target.sees[rows][:, rows])
        with intervene(self.model, edits):
            return until(self.model, Site("residual", 0), lambda: self._forward(part, count))

    def _record_donors(self, sites: list[Site]) -> dict[Site, Tensor]:
        """The counterfactual's activations, laid out as the target's tokens are."""
        plan, device = self.plan, self.mask.device
        with record(self.model, sites) as seen:
            last = Site("residual", max(site.stage for site in sites))
            until(self.model, last, lambda: self._forward(plan.donor))
        patterns = (kind for kind in plan.sources if kind_of(kind).point == "pattern")
        keys = {kind: plan.donor_keys(kind).to(device) for kind in patterns}
        for site, value in seen.items():
            sources = plan.sources[site.kind].to(device)
            if site.kind in keys:
                sees = plan.target.sees.to(device)
                seen[site] = value[:, :, sources[:, None], keys[site.kind]] * sees
            else:
                seen[site] = value[:, sources]
        return seen

    def _record_target(self, edits: dict[Site, Edit]) -> tuple[list[Tensor], list[list[Tensor]]]:
        """The residual stream after every stage, and every block's keys and values."""
        states = [Site("residual", stage) for stage in range(len(self.blocks) + 1)]
        memories = [Site(MEMORY, layer) for layer in range(len(self.blocks))]

        def keep_rotations(block: Any, _: Any, options: dict[str, Any]) -> None:
            self.rotations[block] = options.get("position_embeddings")

        with ExitStack() as stack:
            for block in self.blocks:
                stack.enter_context(
                    block.register_forward_pre_hook(keep_rotations, with_kwargs=True)
                )
            stack.enter_context(intervene(self.model, edits))
            seen = stack.enter_context(record(self.model, states + memories))
            until(self.model, states[-1], lambda: self._forward(self.plan.target))
        return [seen[site] for site in states], [seen[site][:2] for site in memories]

    def _forward(self, tree: Tree, copies: int = 1) -> None:
        network = self.model.network
        first = self.model.first_position
        network(
            input_ids=tree.tokens.to(network.device).repeat(copies, 1),
            position_ids=(tree.depths + first).to(network.device).repeat(copies, 1),
            attention_mask=self._additive(tree.sees).expand(copies, -1, -1, -1),
            **({"use_cache": False} if self.family.objective == "causal" else {}),
        )

    def _additive(self, sees: Tensor) -> Tensor:
        network = self.model.network
        mask = torch.zeros(sees.shape, dtype=network.dtype).masked_fill(~sees, -torch.inf)
        return mask.to(network.device)[None, None]


def _among(masks: Masks, start: int, stop: int) -> Masks:
    return {site: mask[start:stop] for site, mask in masks.items() if mask[start:stop].any()}
