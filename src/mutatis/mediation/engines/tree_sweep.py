"""Runs batches of patches over one recorded tree, each patch joining at its own layer."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from mutatis.mediation.engines.layout import Layout
from mutatis.mediation.engines.replay import Edits, Replay
from mutatis.mediation.hooks import MEMORY
from mutatis.mediation.intervention import Patch, Places, edits_of, sites_of
from mutatis.mediation.outcomes.logits import Logits
from mutatis.mediation.outcomes.outcome import Outcome
from mutatis.mediation.outcomes.passes import Expected
from mutatis.mediation.sites import Site, kind_of
from mutatis.models.kernels import Derived
from mutatis.models.loading import LanguageModel
from mutatis.models.transfers import picked, sent


class TreeSweep:
    """The recorded pass has `held` patched in, which moves the outcomes by `held_shift`.

    Sets of tokens are boolean masks over the layout's originals.
    """

    def __init__(
        self,
        model: LanguageModel,
        layout: Layout,
        sites: Sequence[Site],
        held: Patch,
        expected: Expected,
        kept: Derived,
    ) -> None:
        self.layout, self.kept, size = layout, kept, layout.size
        self.depths = torch.tensor(layout.tree.depths[:size])
        self.sees = layout.tree.sees()[:size, :size]
        self.partners = {kind: layout.partners(kind) for kind in {site.kind for site in sites}}
        self.reads, readings = layout.readings()
        self.is_read = torch.zeros(size, dtype=torch.bool).index_fill(0, self.reads, True)
        examples = 1 + max(entry.example for entry in layout.entries)
        self.outcome = Outcome(model, readings, examples, expected)
        self._reaches: dict[tuple, int] = {}

        has_donors = any(entry.donor_length for entry in layout.entries)
        self.replay = Replay(model, layout.tree, size, sites if has_donors else ())
        self.donors = {
            site: layout.counterparts(site, self.replay.seen[site], self.partners[site.kind])
            for site in (sites if has_donors else ())
        }
        self.before = self._recorded_logits()
        self.held_shift = torch.zeros(1, examples, dtype=torch.float64)
        if self.reach(held):
            edits = self._edits([held], torch.ones(size, dtype=torch.bool))
            self.replay = Replay(model, layout.tree.only(range(size)), size, edits=edits)
            plain, self.before = self.before, self._recorded_logits()
            after = Logits(self.before.features[None], self.before.unembedding)
            self.held_shift = self.outcome.change(plain, after, kept)

    @property
    def logits_held(self) -> int:
        """How many logits a patch has in memory at once."""
        if self.before.unembedding is None:
            return self.before.features.numel()
        width = len(self.before.unembedding.weight)
        return len(self.reads) * width if self.outcome.reads_all_logits else 0

    def reach(self, patch: Patch) -> int:
        """How many tokens a patch can change; 0 if none of them is read."""
        key = tuple((each.site.kind, each.positions) for each in patch)
        if key not in self._reaches:
            reached = self.reached(patch)
            self._reaches[key] = int(reached.sum()) if (reached & self.is_read).any() else 0
        return self._reaches[key]

    def reached(self, patch: Patch) -> Tensor:
        return self.sees[:, self._touched(patch)].any(1)

    def shifts(self, patches: Sequence[Patch], starts: Sequence[int], live: Tensor) -> Tensor:
        """[patch, example]: the change from the recorded pass, which is all at the `live` tokens.

        `starts` is the stage at which each patch first differs from that pass, and must ascend.
        """
        last = len(self.replay.blocks)
        by_stage: dict[int, list[list]] = {}
        for number, patch in enumerate(patches):
            for each in patch:
                if (stage := each.site.stage) not in by_stage:
                    by_stage[stage] = [[] for _ in patches]
                by_stage[stage][number].append(each)
        hidden = self.replay.states[0][:0]
        for stage in range(starts[0], last + 1):
            here = by_stage.get(stage) or [[]] * len(patches)
            running, joined = len(hidden), sum(start <= stage for start in starts)
            wanted = live & self.is_read if stage == last else live
            parts = []
            if running:
                parts.append(self._advance(stage, hidden, live, wanted, here[:running]))
            if joined > running:
                parts.append(self._enter(stage, live, wanted, here[running:joined]))
            hidden = torch.cat(parts) if len(parts) > 1 else parts[0]
        return self._read(hidden, live & self.is_read)

    def _touched(self, patch: Patch) -> Tensor:
        touched = torch.zeros(len(self.depths), dtype=torch.bool)
        for kind, positions in {(each.site.kind, each.positions) for each in patch}:
            is_open = self.partners[kind] >= 0
            if positions is not None:
                is_open &= torch.isin(self.depths, torch.tensor(positions, dtype=torch.long))
            touched |= is_open
        return touched

    def _enter(self, stage: int, live: Tensor, wanted: Tensor, patches: Sequence[Patch]) -> Tensor:
        """Patches' first stage. Its input is the recorded one, so few tokens may change."""
        kinds = [kind_of(site.kind) for site in sites_of(patches)]
        changed = wanted
        if stage == 0 or all(kind.stays_at_its_token for kind in kinds):
            live = changed = wanted & self._touched([each for patch in patches for each in patch])
        state = self._recorded(stage, wanted).repeat(len(patches), 1, 1)
        if not changed.any():
            return state
        if stage == 0:
            new = self.replay.embed(_rows(changed), len(patches), self._edits(patches, changed))
        else:
            hidden = self._recorded(stage - 1, live)
            if any(kind.part not in ("stream", "neurons") for kind in kinds):
                hidden = hidden.expand(len(patches), -1, -1)  # else the edit itself makes the batch
            new = self._advance(stage, hidden, live, changed, patches)
        rows = sent(_rows(changed[wanted]), state.device)
        return state.index_copy_(1, rows, new.expand(len(patches), -1, -1))

    def _advance(
        self, stage: int, hidden: Tensor, live: Tensor, wanted: Tensor, patches: Sequence[Patch]
    ) -> Tensor:
        """One block. Live tokens that are not wanted after it give only their keys and values."""
        layer, silent, memory = stage - 1, live & ~wanted, None
        if silent.any():
            edits = self._edits(patches, silent)
            given = picked(hidden, 1, _rows(silent[live]))
            memory = self.replay.until(Site(MEMORY, layer), given, _rows(silent), edits)[:2]
            hidden = picked(hidden, 1, _rows(wanted[live]))
        return self.replay.block(layer, hidden, _rows(wanted), self._edits(patches, wanted), memory)

    def _read(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        """From the last block's output at some of the tokens that are read."""
        is_given = tokens[self.reads]
        places = tokens.cumsum(0)[self.reads[is_given]] - 1
        found = self.replay.logits(hidden[:, places])
        features = self.before.features.repeat(len(hidden), 1, 1)
        features[:, is_given] = found.features
        return self.outcome.change(self.before, Logits(features, found.unembedding), self.kept)

    def _recorded(self, stage: int, tokens: Tensor) -> Tensor:
        return picked(self.replay.states[stage], 1, _rows(tokens))

    @torch.no_grad()
    def _recorded_logits(self) -> Logits:
        return self.replay.logits(self.replay.states[-1][0, self.reads])

    def _edits(self, patches: Sequence[Patch], tokens: Tensor) -> Edits:
        return edits_of(patches, partial(self._places, _rows(tokens)))

    def _places(self, rows: Tensor, site: Site) -> Places:
        counterfactual = self.donors.get(site)
        if counterfactual is not None:
            counterfactual = picked(counterfactual, kind_of(site.kind).token_axis, rows)
        return Places(self.depths[rows], self.partners[site.kind][rows] >= 0, counterfactual)


def _rows(tokens: Tensor) -> Tensor:
    return tokens.nonzero()[:, 0]
