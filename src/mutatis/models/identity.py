"""Two names for a model's contents.

The identity keys caches on this machine, and is quick. The fingerprint goes into a run's record,
and is the same on any machine, so it reads every weight: once for each identity.
"""

import json
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
import xxhash
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.locations import cache_folder
from mutatis.models.architectures import is_classifier, is_pooler
from mutatis.models.lent import own_tensor, stamp_of
from mutatis.models.placement import Held, held_tensors
from mutatis.models.precision import is_half
from mutatis.models.standing import standing_edits

if TYPE_CHECKING:
    from mutatis.models.loading import LanguageModel

# These say where a config came from, and change no output.
_INERT_SETTINGS = {"_name_or_path", "architectures", "transformers_version", "dtype"}
_PASSING = {"training", "name_or_path"}
_CHUNK = 2**22


class Seal(NamedTuple):
    """A name for some weights, which holds until torch counts an edit to one of them.

    An edit through `.data` is not counted, so only a model that no caller can reach is sealed.
    """

    name: str
    stamps: frozenset[Hashable]
    copies: dict[Hashable, Tensor]
    """A small network's weights in float32, which can be kept for as long."""

    @classmethod
    def of(cls, network: nn.Module, name: str) -> "Seal":
        return cls(name, _stamps(network), {})

    def holds(self, network: nn.Module) -> bool:
        """For the sealed network, or for a part of it."""
        return _stamps(network) <= self.stamps


def identity_of(model: "LanguageModel") -> str:
    """It changes with anything that shapes the model's outputs."""
    digest = _begun(model)
    digest.update(f"{type(model.network).__name__} {model.dtype} {state_of(model)}".encode())
    return digest.hexdigest()


def state_of(model: "LanguageModel") -> tuple[str, ...]:
    """The part of the identity that may change while a model is in use."""
    seal, network = model.seal, model.network
    weights = seal.name if seal and seal.holds(network) else checksum_of(network)
    modules = (each for path, each in network.named_modules() if not is_pooler(f"{path}."))
    switches = repr([_switches(module) for module in modules])
    return weights, switches, *_edits(network)


def _edits(network: nn.Module) -> list[str]:
    """Its standing edits, and the adapters that are on in each of peft's layers."""
    layers = (each for each in network.modules() if hasattr(each, "adapter_layer_names"))
    adapters = [repr((each.active_adapters, each.disable_adapters)) for each in layers]
    return [*standing_edits(network), *adapters]


def _switches(module: nn.Module) -> tuple[str, list[Any]]:
    """What a module does besides its weights: its class, and settings such as a LoRA's scale."""

    def is_setting(value: Any) -> bool:
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            return bool(value) and all(map(is_setting, parts))
        return isinstance(value, bool | float | str)  # a whole number may be a counter

    public = ((k, v) for k, v in vars(module).items() if k[0] != "_" and k not in _PASSING)
    return type(module).__qualname__, [each for each in public if is_setting(each[1])]


def checksum_of(network: Any) -> str:
    """Of every value, since an edit may change one. The weights stay on their devices."""
    digest = xxhash.xxh3_128()
    for held in _used(network):
        values = held.read()
        digest.update(f"{held.path} {values.dtype} {tuple(values.shape)}".encode())
        digest.update(_bytes(values if values.is_cpu else _sums(values).cpu()))
    return digest.hexdigest()


def fingerprint_of(model: "LanguageModel") -> str:
    """A hash of the weights as they compute, the config and the tokenizer."""
    path = cache_folder() / "fingerprints" / identity_of(model)
    with suppress(OSError, ValueError):
        if len(known := bytes.fromhex(path.read_text(encoding="ascii"))) == 16:
            return known.hex()
    digest, stored = _begun(model), model.network.state_dict().keys()
    for held in (each for each in _used(model.network) if each.path in stored):
        own = own_tensor(held.tensor)
        dtype = torch.float32 if is_half(own) and not model.half else own.dtype
        digest.update(f"{held.path} {dtype} {tuple(own.shape)}".encode())
        for chunk in held.read().reshape(-1).split(_CHUNK):
            digest.update(_bytes(chunk.cpu().to(dtype)))
    with suppress(OSError, MutatisError):  # it can be computed again
        write_text(path, digest.hexdigest())
    return digest.hexdigest()


def _begun(model: "LanguageModel") -> Any:
    """A digest of the config, any standing edits and active adapters, and the tokenizer."""
    config = model.network.config.to_dict()
    settings = {key: value for key, value in config.items() if key not in _INERT_SETTINGS}
    digest = xxhash.xxh3_128(json.dumps(settings, sort_keys=True, default=str).encode())
    digest.update("".join(_edits(model.network)).encode())
    model.tokenizer("")  # resets the padding and truncation that an earlier call left set
    digest.update(model.tokenizer.backend_tokenizer.to_str().encode())
    return digest


def _used(network: Any) -> list[Held]:
    reads_pooler = is_classifier(network)
    tensors = (each for each in held_tensors(network) if reads_pooler or not is_pooler(each.path))
    return sorted(tensors, key=lambda each: each.path)


def _stamps(network: nn.Module) -> frozenset[Hashable]:
    return frozenset(stamp_of(weight) for weight in network.parameters())


def _bytes(values: Tensor) -> Any:
    return values.contiguous().reshape(-1).view(torch.uint8).numpy()


def _sums(values: Tensor) -> Tensor:
    """[chunk]: each byte times a random number for its place, added up exactly."""
    chunks = values.contiguous().reshape(-1).view(torch.uint8).split(_CHUNK)
    factors = _factors(values.device)
    return torch.stack([(chunk * factors[: len(chunk)]).sum() for chunk in chunks])


@cache
@torch.inference_mode(False)
def _factors(device: torch.device) -> Tensor:
    return torch.randint(1, 2**32, (_CHUNK,), generator=torch.Generator().manual_seed(0)).to(device)
