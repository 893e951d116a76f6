"""A pretrained sentence encoder, which turns texts into vectors that are alike where their meanings are."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, runtime_checkable

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted

_PROBE = "A baker sells bread, and a nurse cares for the sick."  # Its vector tells one encoder from another.
_LONGEST = 2000  # Encoders read only the start of a text, so more characters are not handed over.
_BATCH = 1024

Function = Callable[[list[str]], object]


@runtime_checkable
class _Transformer(Protocol):
    def encode(self, texts: list[str], /, *, batch_size: int, show_progress_bar: bool) -> object: ...


@dataclass(eq=False)
class Encoder:
    """The name of a model on the hub, a folder, or a function from a list of texts to a matrix."""

    given: str | os.PathLike[str] | Function | None  # A function is None once the model has been saved.
    probe: Array | None = None  # What the fitted encoder made of the probe.
    may_download: bool = True  # A name that came from a model file fetches nothing.

    def encode(self, texts: list[str], verbose: bool) -> Array:
        """Return a vector of length 1 for each text, or zeros for a blank. Equal texts are encoded once."""
        from tqdm import tqdm

        function = self._function
        distinct = sorted({*texts, ""}, key=lambda text: (len(text), text))
        vectors = np.zeros((len(distinct), np.size(np.asarray(self.probe))), np.float16)
        with tqdm(desc="encoding", total=len(distinct) - 1, leave=False, disable=not verbose) as bar:
            for start in range(1, len(distinct), _BATCH):
                batch = [text[:_LONGEST] for text in distinct[start : start + _BATCH]]
                vectors[start : start + _BATCH] = _applied(function, batch)
                bar.update(len(batch))
        places = {text: place for place, text in enumerate(distinct)}
        return vectors[[places[text] for text in texts]]

    @cached_property
    def _function(self) -> Function:
        """Load the encoder, and make sure that it is the one that the model was fitted with."""
        if self.given is None:
            raise ValueError("the model's encoder was a function; give it again with set_params(encoder=...)")
        given = self.given
        model = self._loaded(os.fspath(given)) if isinstance(given, str | os.PathLike) else given
        function = partial(_in_lower_case, model) if isinstance(model, _Transformer) else model
        [found] = _applied(function, [_PROBE])
        self.probe = found if self.probe is None else self.probe
        if self.probe.shape != found.shape or np.linalg.norm(self.probe - found) > 0.05:
            raise ValueError("this encoder is not the one that the model was fitted with")
        return function

    def _loaded(self, name: str) -> _Transformer:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise ValueError('an encoder needs the extra "encoder": pip install ".[encoder]"') from None
        try:
            return SentenceTransformer(name, trust_remote_code=False, local_files_only=not self.may_download)
        except Exception as error:  # The hub's client, the network and each kind of model raise their own.
            cause = str(error).strip().partition("\n")[0][:200]
            if not self.may_download:
                cause = "it is not on this machine; to fetch it, name it with --encoder or set_params"
            raise ValueError(f"the encoder {quoted(name)} could not be loaded: {cause}") from None

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_function"}


def unit(vectors: Array) -> Array:
    """Scale each row to length 1, unless it is 0."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _in_lower_case(model: _Transformer, texts: list[str]) -> object:
    """Capitals say little in a title, and a text that is all capitals misleads a cased model."""
    return model.encode(list(map(str.lower, texts)), batch_size=128, show_progress_bar=False)


def _applied(function: Function, texts: list[str]) -> Array:
    vectors = np.asarray(function(texts), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise ValueError("the encoder must return a matrix of finite numbers, with a row for each text")
    return unit(vectors)
