"""A transformers model with its tokenizer, and how to load one by name."""

import weakref
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError

from mutatis.console import warn
from mutatis.errors import MutatisError
from mutatis.models.alignment import Frame
from mutatis.models.architectures import is_classifier, is_decoder, is_pooler, text_config
from mutatis.models.checkpoints import restore_buffers, stored_dtype
from mutatis.models.device_maps import DeviceMap, for_body, require_devices
from mutatis.models.identity import Seal, checksum_of, fingerprint_of, identity_of
from mutatis.models.placement import input_device
from mutatis.models.precision import lending
from mutatis.models.standing import standing_edits, unnamed_hooks
from mutatis.models.words import word_ends

Dtype = Literal["float32", "float16", "bfloat16", "float64"]

PATCHED_ATTENTION = "mutatis"  # the attention implementation that is on while heads are edited


@dataclass(frozen=True)
class LanguageModel:
    """Any loaded transformers model, with or without its language-model head."""

    network: Any
    tokenizer: Any
    spec: "ModelSpec | None" = None
    half: bool = False
    """Whether weights in half precision also compute in it. By default they compute in float32."""
    start_token: bool = True
    """Whether a decoder's sentences get a start token before their vectors are read."""
    seal: Seal | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not hasattr(self.network, "get_input_embeddings"):
            raise _not_a_network(self.network)
        if hasattr(self.network, "get_base_model"):  # peft, whose adapters are inside the base
            if self.network.active_peft_config.is_prompt_learning:
                raise MutatisError("a peft model that learns a prompt cannot be used; LoRA can")
            object.__setattr__(self, "network", self.network.get_base_model())
        if not hasattr(self.tokenizer, "is_fast"):
            kind = type(self.tokenizer).__name__
            raise MutatisError(f"give the network's tokenizer after it, and not a {kind}")
        if not self.tokenizer.is_fast:
            raise MutatisError(
                f"{self.name} needs a fast tokenizer (tokenizer.json), for character offsets"
            )

    @property
    def name(self) -> str:
        return self.spec.name if self.spec else self.network.name_or_path or "the model"

    @property
    def config(self) -> Any:
        """Of its layers for text."""
        return text_config(self.network)

    @property
    def device(self) -> torch.device:
        """Where its inputs go."""
        return input_device(self.network)

    @property
    def is_decoder(self) -> bool:
        return is_decoder(self.network.config)

    @property
    def body(self) -> "LanguageModel":
        """The same model without its head."""
        return replace(self, network=self.network.base_model)

    @property
    def has_hooks(self) -> bool:
        """Whether anything but transformers itself may read or edit a forward pass."""
        return bool(standing_edits(self.network)) or self.has_unnamed_hooks

    @property
    def has_unnamed_hooks(self) -> bool:
        """Whether some are no standing edit, and so no part of the fingerprint."""
        is_open = self.network.config._attn_implementation == PATCHED_ATTENTION
        return is_open or bool(unnamed_hooks(self.network))

    @property
    def max_tokens(self) -> int:
        """The longest input, special tokens included."""
        positions = getattr(self.config, "max_position_embeddings", None) or -1
        limit = int(self.tokenizer.model_max_length)
        return min(limit, positions - self.first_position) if positions > 0 else limit

    @property
    def first_position(self) -> int:
        """RoBERTa's positions start after its padding index."""
        embeddings = getattr(self.network.base_model, "embeddings", None)
        reserved = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        return 0 if reserved is None else reserved + 1

    @property
    def max_characters(self) -> int:
        """A longer text cannot fit, and tokenising it would take 300 bytes a character."""
        return min(64 * self.max_tokens, 1_000_000)

    @property
    def dtype(self) -> torch.dtype:
        """Of its arithmetic."""
        held = self.network.dtype
        return held if self.half else torch.promote_types(held, torch.float32)

    @property
    def rounding(self) -> float:
        """A relative difference that rounding alone stays under."""
        return max(1e-3, 8 * torch.finfo(self.dtype).eps)

    @property
    def no_cache(self) -> dict[str, bool]:
        """The network's argument against keeping keys and values, if it takes one."""
        return {"use_cache": False} if getattr(self.config, "use_cache", False) else {}

    @contextmanager
    def running(self) -> Iterator[None]:
        """With dropout off, and arithmetic in `dtype`. Afterwards the network is as it was."""
        with ExitStack() as stack:
            stack.enter_context(torch.autocast(self.device.type, enabled=False))
            kept = self.seal.copies if self.seal else None
            stack.enter_context(lending(self.network, not self.half, kept))
            for module in self.network.modules():
                if module.training:
                    module.training = False
                    stack.callback(setattr, module, "training", True)
            yield

    def warn_of_rounding(self) -> None:
        if self.dtype.itemsize < 4:
            warn(
                "half precision (float16 or bfloat16) can change an effect by a third or more;"
                " check it in float32, with trainer.precision=32"
            )

    @cached_property
    def frame(self) -> Frame:
        """The special tokens of a sentence whose vectors are read.

        A decoder's first token holds huge activations, whatever it is, so no word may stand there.
        """
        own = Frame.of(self.tokenizer)
        reads_in_order = self.is_decoder and self.network.config.model_type != "xlnet"
        return own.started(self.tokenizer) if reads_in_order and self.start_token else own

    @cached_property
    def word_ends(self) -> torch.Tensor:
        """The ids of the tokens that cannot go on with a word."""
        outputs = len(self.network.get_output_embeddings().weight)
        return torch.tensor([token for token in word_ends(self.tokenizer) if token < outputs])

    @property
    def identity(self) -> str:
        """The key of its cached features and effects, as it is now."""
        return identity_of(self)

    @property
    def fingerprint(self) -> str:
        """A hash of the weights as they compute, the config and the tokenizer, as they are now."""
        return fingerprint_of(self)

    def sealed(self, name: str | None = None) -> "LanguageModel":
        """For as long as no caller can edit it: its identity then reads no weights."""
        return replace(self, seal=Seal.of(self.network, name or checksum_of(self.network)))

    @property
    def provenance(self) -> dict[str, Any]:
        """But for the fingerprint, which can wait until a run ends."""
        return {
            "name": self.name,
            "revision": self.spec.commit if self.spec else None,
            "random": bool(self.spec and self.spec.random),
            "dtype": str(self.dtype).removeprefix("torch."),
        }


def not_a_language_model(given: Any, takes: str) -> MutatisError:
    """`takes` opens the message, as in "record takes"."""
    kind = type(given).__name__
    return MutatisError(f"{takes} mutatis.LanguageModel(network, tokenizer), not a {kind}")


def _not_a_network(given: Any) -> MutatisError:
    remedy = "load one with transformers, or with mutatis.ModelSpec(name).load(head=True).network"
    if isinstance(given, LanguageModel):
        remedy = "give its two parts, model.network and model.tokenizer"
    elif hasattr(given, "is_fast"):
        remedy = "the tokenizer comes second"
    return MutatisError(f"a transformers model is due, not a {type(given).__name__}; {remedy}")


@dataclass(frozen=True)
class ModelSpec:
    """A hub id or a folder. With `random`, its architecture with untrained weights from `seed`."""

    name: str
    revision: str | None = None
    random: bool = False
    seed: int = 0
    dtype: Dtype = "float32"
    """Of its arithmetic. With float32, the weights stay in the checkpoint's own dtype."""
    start_token: bool = True
    device_map: DeviceMap | None = field(default=None, hash=False)
    """A device, or whatever else transformers takes as `device_map`. By default, the CPU."""

    @property
    def label(self) -> str:
        """A short name, for runs and legends."""
        return Path(self.name).name + ("-untrained" if self.random else "")

    @property
    def commit(self) -> str | None:
        """On the hub, where it names the snapshot's folder."""
        return None if Path(self._location).is_dir() else self._folder.name

    def file_stamps(self) -> Hashable:
        """They change when the model's folder is saved over. A hub id has none."""
        stats = {file.name: file.stat() for file in sorted(Path(self._location).glob("*"))}
        return tuple((name, x.st_ino, x.st_size, x.st_ctime_ns) for name, x in stats.items())

    def config(self, seq2seq: bool = False) -> Any:
        """The architecture alone, which is quick to get."""
        return self._allowed(self._from_pretrained(transformers.AutoConfig), seq2seq)

    @property
    def is_classifier(self) -> bool:
        return is_classifier(self.config(seq2seq=True))

    def _allowed(self, config: Any, seq2seq: bool) -> Any:
        if config.is_encoder_decoder and not seq2seq:
            raise MutatisError(f"{self.name} is an encoder-decoder; use an encoder or a decoder")
        return config

    def load(self, head: bool = False, seq2seq: bool = False) -> LanguageModel:
        """The frozen model in eval mode, with its language-model or classification head if `head`.

        Only with `seq2seq` may it be an encoder-decoder.
        """
        config = self.config(seq2seq)
        kind: Any = transformers.AutoModel
        if config.is_encoder_decoder and not is_classifier(config):
            kind = transformers.AutoModelForSeq2SeqLM
        elif head and is_classifier(config):
            kind = transformers.AutoModelForSequenceClassification
        elif head and is_decoder(config):
            kind = transformers.AutoModelForCausalLM
        elif head:
            kind = transformers.AutoModelForMaskedLM
        tokenizer = self._from_pretrained(transformers.AutoTokenizer)
        if not _knows_words(tokenizer):
            # With no files to read, transformers builds a tokenizer that knows no word.
            tokenizer = self._from_pretrained(transformers.AutoTokenizer, trust_local=False)
        if not _knows_words(tokenizer):
            raise MutatisError(f"{self.name} has no tokenizer files; save the tokenizer there too")
        require_devices(self.device_map)
        places = (
            for_body(self.device_map, config) if kind is transformers.AutoModel else self.device_map
        )
        network = self._untrained(kind, config) if self.random else self._trained(kind, places)
        network = network.eval().requires_grad_(False)
        half = self.dtype.endswith("16")
        return LanguageModel(network, tokenizer, self, half, self.start_token)

    def load_sealed(self, head: bool = False, seq2seq: bool = False) -> LanguageModel:
        """As `load`, for a model that will not be handed to the caller."""
        stamps = self.file_stamps()  # first, since the folder may be saved over meanwhile
        model = self.load(head, seq2seq)
        drawn = self.seed, type(model.network).__name__, version("torch")  # a head changes the draw
        source = drawn if self.random else (self.commit, stamps)
        return model.sealed(repr((source, version("transformers"))))

    def _untrained(self, kind: Any, config: Any) -> Any:
        """Drawn on the CPU, so that a seed gives the same weights on every device."""
        try:
            device = torch.device(self.device_map or "cpu")  # type: ignore[arg-type]
        except (TypeError, RuntimeError):
            raise MutatisError("with model.random, model.device_map must be one device") from None
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            network = kind.from_config(config, dtype=torch.float32)
        return network.to(device, getattr(torch, self.dtype))

    def _trained(self, kind: Any, places: DeviceMap | None) -> Any:
        if self.dtype != "float32":
            return self._placed(kind, places, getattr(torch, self.dtype))
        network = self._placed(kind, places, "auto")
        # "auto" trusts the config, which may name a dtype that would round the stored weights.
        if network.dtype != (stored := stored_dtype(self._folder)):
            del network
            network = self._placed(kind, places, stored)
        restore_buffers(network, kind)
        return network

    def _placed(self, kind: Any, places: DeviceMap | None, dtype: torch.dtype | str) -> Any:
        scratch = TemporaryDirectory(prefix="mutatis-")  # for offloaded weights that are converted
        network, report = self._from_pretrained(
            kind,
            dtype=dtype,
            device_map=places,
            offload_folder=scratch.name,
            output_loading_info=True,
        )
        weakref.finalize(network.base_model, scratch.cleanup)
        missing = sorted(report["missing_keys"])
        if not is_classifier(network):
            missing = [name for name in missing if not is_pooler(name)]
        if missing:
            raise MutatisError(
                f"{self.name} lacks {len(missing)} weights that this job needs, such as "
                f"{missing[0]}; they would be random"
            )
        return network

    def _from_pretrained(self, kind: Any, trust_local: bool = True, **options: Any) -> Any:
        """Use the copy on disk if there is one: a run then needs no network, and cannot drift."""
        name = self._location
        try:
            if trust_local:
                try:
                    with _quiet(progress_bars=False):
                        return kind.from_pretrained(
                            name, revision=self.revision, local_files_only=True, **options
                        )
                except (OSError, ValueError):
                    if Path(name).exists():
                        raise
            with _quiet(progress_bars=True):
                return kind.from_pretrained(name, revision=self.revision, **options)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            if not Path(name).exists():
                cause = f"there is no such folder, and as a hub id it failed ({cause})"
            raise MutatisError(f"cannot load the model {self.name}: {cause}") from error

    @property
    def _folder(self) -> Path:
        """Of its files, once they are on this machine."""
        config = transformers.utils.cached_file(
            self._location, "config.json", revision=self.revision, local_files_only=True
        )
        return Path(str(config)).parent

    @property
    def _location(self) -> str:
        path = Path(self.name).expanduser()
        if path.is_dir():
            return str(path)
        if path.is_absolute() or self.name.startswith((".", "~")) or self.name.count("/") > 1:
            raise MutatisError(f"cannot load the model {self.name}: no such folder")
        return self.name


@dataclass(frozen=True, eq=False)
class LoadedSpec(ModelSpec):
    """A model that the caller holds, in the place of one to load."""

    model: Any = None

    @classmethod
    def of(cls, model: LanguageModel) -> "LoadedSpec":
        spec = model.spec or ModelSpec(model.name)
        dtype: Any = str(model.dtype).removeprefix("torch.")
        return cls(
            spec.name, spec.revision, spec.random, spec.seed, dtype, model.start_token, model=model
        )

    def config(self, seq2seq: bool = False) -> Any:
        return self._allowed(self.model.network.config, seq2seq)

    @property
    def is_classifier(self) -> bool:
        return is_classifier(self.model.network)

    def load(self, head: bool = False, seq2seq: bool = False) -> LanguageModel:
        self.config(seq2seq)
        network = self.model.network
        if head and network.get_output_embeddings() is None and not is_classifier(network):
            raise MutatisError(
                f"this analysis reads predictions, and {self.name} has no language-model head;"
                " load it with head=True, AutoModelForCausalLM or AutoModelForMaskedLM"
            )
        return replace(self.model, start_token=self.start_token)

    def load_sealed(self, head: bool = False, seq2seq: bool = False) -> LanguageModel:
        return self.load(head, seq2seq).sealed()


@contextmanager
def _quiet(progress_bars: bool) -> Iterator[None]:
    """Hide the loading report, whose one important finding `_trained` turns into an error."""
    logging = transformers.utils.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not progress_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def _knows_words(tokenizer: Any) -> bool:
    ordinary = tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)
    return any(character.isalnum() for token in ordinary for character in token)
