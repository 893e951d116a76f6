"""A pretrained sentence encoder, which turns texts into vectors that are alike where their meanings are."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted

Function = Callable[[list[str]], Array]

PROBE = "A baker sells bread, and a nurse cares for the sick."  # Its vector tells one encoder from another.
_LONGEST = 2000  # Encoders read only the start of a text, so more characters are not handed over.
_BATCH = 512


@dataclass(eq=False)
class Encoder:
    """The name of a model on the hub, a folder, or a function from a list of texts to a matrix."""

    given: str | os.PathLike[str] | Function | None  # A saved model does not hold a function.
    probe: Array | None = None  # What the fitted encoder made of ``PROBE``.
    may_download: bool = True  # A name that came from a model file fetches nothing.

    def encode(self, texts: Iterable[str], verbose: bool) -> dict[str, Array]:
        """Return a vector of length 1 for ``PROBE`` and for each distinct text that is not blank."""
        from tqdm import tqdm

        distinct, found = sorted({PROBE, *filter(None, texts)}, key=lambda text: (len(text), text)), {}
        function = self._function
        with tqdm(
            desc="encoding", total=len(distinct), unit=" texts", leave=False, disable=not verbose
        ) as bar:
            for start in range(0, len(distinct), _BATCH):
                batch = distinct[start : start + _BATCH]
                vectors = np.asarray(function([text[:_LONGEST] for text in batch]), np.float32)
                if vectors.ndim != 2 or len(vectors) != len(batch) or not np.isfinite(vectors).all():
                    raise ValueError(
                        "the encoder must return a matrix of finite numbers, with a row for each text"
                    )
                found.update(zip(batch, unit(vectors).astype(np.float16), strict=True))
                bar.update(len(batch))
        probe = found[PROBE] if self.probe is None else self.probe
        if probe.shape != found[PROBE].shape or np.linalg.norm(probe - found[PROBE]) > 0.05:
            raise ValueError("this encoder is not the one that the model was fitted with")
        return found

    @cached_property
    def _function(self) -> Function:
        if callable(self.given) and not hasattr(self.given, "encode"):
            return self.given
        if self.given is None:
            raise ValueError("the model's encoder was a function; give it again with set_params(encoder=...)")
        model = self._load(os.fspath(self.given)) if isinstance(self.given, str | os.PathLike) else self.given
        # Capitals carry little meaning in titles, and texts that are all capitals mislead a cased model.
        return lambda texts: model.encode(
            list(map(str.lower, texts)), batch_size=128, show_progress_bar=False
        )

    def _load(self, name: str) -> object:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise ValueError('an encoder needs the extra "encoder": pip install ".[encoder]"') from None
        try:
            return SentenceTransformer(name, trust_remote_code=False, local_files_only=not self.may_download)
        except Exception as error:  # The hub's client, the network and each kind of model raise their own.
            cause = str(error).strip().partition("\n")[0][:200]
            if not self.may_download:
                cause = "it is not on this machine; to fetch it, name it with --encoder or set_params(encoder=...)"
            raise ValueError(f"the encoder {quoted(name)} could not be loaded: {cause}") from None

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_function"}


def unit(vectors: Array) -> Array:
    """Scale each row to length 1, unless it is 0."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
