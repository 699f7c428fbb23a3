"""What the analyses of masked predictions share."""

from mutatis.analyses.base import Analysis, Inputs, Layer
from mutatis.analyses.evaluator import Evaluator
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.errors import MutatisError


class MaskedAnalysis(Evaluator):
    """Cached vectors go through the model's head a batch at a time, and are reduced at once."""

    ignored = (*Analysis.ignored, "position")

    def __init__(self, layer: Layer = -1) -> None:
        super().__init__()
        if layer != -1:
            raise MutatisError(f"layer={layer}: a model predicts only from its last layer, -1")

    def load_encoder(self, inputs: Inputs) -> FrozenEncoder:
        self.model = inputs.load_masked_model()
        return FrozenEncoder(self.model, inputs.trainer)
