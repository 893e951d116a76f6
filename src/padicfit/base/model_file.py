"""Models and codebooks as versioned JSON. Loading a file runs no code from it."""

import json
import math
import re
from decimal import Decimal
from importlib import import_module
from numbers import Integral, Rational
from typing import Any

import numpy as np

from padicfit.arithmetic.exact import exact, number_text, parse_number, quoted, whole_option
from padicfit.io.text import Source, decode_text, read_bytes, replacing, source_name
from padicfit.limits import MAX_COLUMNS, MAX_DIGITS, MAX_NESTING, check_limit

FORMAT, VERSION = "padicfit", 1

# For each kind: its module under models/ and estimators/, and its class in each.
_MODELS = {
    "linear": ("linear.fit", "LinearModel", "PadicLinearRegression"),
    "polynomial": ("linear.polynomial", "PolynomialModel", "PadicPolynomialRegression"),
    "mahler": ("mahler.fit", "MahlerModel", "MahlerRegression"),
    "van_der_put": ("van_der_put.fit", "VanDerPutModel", "VanDerPutRegression"),
    "taxonomy_regressor": ("label_rules.fit", "TaxonomyModel", "TaxonomyRegressor"),
    "inflector": ("inflection.fit", "InflectorModel", "Inflector"),
    "neighbours": ("linear.neighbours", "NeighboursModel", "NeighboursRegression"),
}
_CODEBOOK = "taxonomy"
KINDS = (*_MODELS, _CODEBOOK)


def save(model: Any, path: Source) -> None:
    """Save a fitted model or a ``Taxonomy``. If saving fails, a file already at the path is left intact."""
    if not _is_saveable(model):
        raise ValueError(f"only padicfit's models and taxonomies can be saved, not {type(model).__name__}")
    if model.kind != _CODEBOOK:
        model.check_fitted()
    document = {"format": FORMAT, "version": VERSION, **_document(model)}
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    longest = max(map(len, re.findall("[-0-9/]{1000,}", text)), default=0) if len(text) > MAX_DIGITS else 0
    check_limit("the length of a number in the model", longest, MAX_DIGITS)  # Else it would not load.
    with replacing(path) as stream:
        stream.write(text.encode() + b"\n")


def load(path: Source) -> Any:
    """Load what ``save`` wrote: an estimator that is ready to predict, or a ``Taxonomy``."""
    return load_model(path, public=True)


def load_model(path: Source, *, public: bool = False) -> Any:
    """Load a saved file, by default as the class that needs no scikit-learn."""
    return parse_model(read_bytes(path), source_name(path), public=public)


def parse_model(data: bytes, source: str, *, public: bool = False) -> Any:
    """Do what ``load_model`` does, on the bytes of a file that is called ``source`` in messages."""
    try:
        document = json.loads(decode_text(data))
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in data[:100]:
            raise ValueError(f"{source} is damaged: its JSON is cut short or invalid ({error})") from None
        raise ValueError(f"{source} is not a padicfit model file, which is JSON") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{source} is not a padicfit model file")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{source} is damaged: it has no valid format version")
    if version > VERSION:
        raise ValueError(
            f"{source} has format version {version}, which is newer than version {VERSION} that this "
            "release reads; upgrade padicfit"
        )
    try:
        return _restored(document, public, 0, fitted=True)
    except KeyError as error:
        raise ValueError(f"{source} is damaged: it lacks {quoted(str(error.args[0]))}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {str(error)[:300]}") from None


def model_class(kind: str, public: bool = False) -> Any:
    """Import the class of one kind of model."""
    if kind == _CODEBOOK:
        return import_module("padicfit.taxonomy.tree").Taxonomy
    if kind not in _MODELS:
        raise ValueError(f"the kind {quoted(str(kind))} is unknown to this release")
    module, plain, estimator = _MODELS[kind]
    return getattr(
        import_module("padicfit" if public else f"padicfit.{module}"), estimator if public else plain
    )


def _is_saveable(value: Any) -> bool:
    return isinstance(getattr(value, "kind", None), str) and value.kind in KINDS and hasattr(value, "state")


def _document(model: Any) -> dict[str, Any]:
    if model.kind == _CODEBOOK:
        return {"kind": model.kind, "state": model.state()}
    parameters = model.parameters()
    parameters.pop("scheduler", None)  # A file must not send its reader's data to an address.
    if isinstance(parameters.get("random_state"), np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    document = {"kind": model.kind, "parameters": {k: _encoded(v, k) for k, v in parameters.items()}}
    if not model.__sklearn_is_fitted__():
        return document
    names, state = getattr(model, "feature_names_in_", None), model.state()
    return document | {
        "feature_count": getattr(model, "n_features_in_", None),
        "feature_names": None if names is None else list(names),
        "target_names": getattr(model, "target_names_", None),
        "parts": {k: _document(v) for k, v in state.items() if _is_saveable(v)},
        "state": {k: v for k, v in state.items() if not _is_saveable(v)},
    }


def _encoded(value: Any, name: str) -> Any:
    """Write a parameter as JSON. An object with one key stands for what JSON lacks."""
    if isinstance(value, np.floating):
        value = float(str(value))  # A float32 of 0.1 stays 1/10.
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, Integral) and abs(int(value)) < 2**53:
        return int(value)
    if isinstance(value, Rational | Decimal):
        return {"number": number_text(exact(value))}
    if isinstance(value, list | tuple | range):
        items = [_encoded(item, name) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {"dict": [[_encoded(k, name), _encoded(v, name)] for k, v in value.items()]}
    if _is_saveable(value):
        return {"model": _document(value)}
    raise ValueError(f"the parameter {name} cannot be saved, since it holds a {type(value).__name__}")


def _decoded(value: Any, public: bool, depth: int) -> Any:
    check_limit("the depth of nesting", depth, MAX_NESTING)
    match value:
        case list():
            return [_decoded(item, public, depth + 1) for item in value]
        case {"float": str(text)}:
            return float(text)
        case {"number": str(text)}:
            return parse_number(text)
        case {"tuple": list(items)}:
            return tuple(_decoded(items, public, depth))
        case {"dict": list(pairs)}:
            return dict(_decoded(pairs, public, depth))
        case {"model": dict(document)}:
            return _restored(document, public, depth + 1)
        case dict():
            raise ValueError("a parameter has an unknown form")
    return value


def _restored(document: dict[str, Any], public: bool, depth: int, fitted: bool = False) -> Any:
    check_limit("the depth of nesting", depth, MAX_NESTING)
    made = model_class(document["kind"], public)
    if document["kind"] == _CODEBOOK:
        return made.from_state(document["state"])
    parameters = {
        k: _decoded(v, public, depth) for k, v in document["parameters"].items() if k != "scheduler"
    }
    model = made(**parameters)
    if not fitted and "state" not in document:
        return model
    if (count := document["feature_count"]) is not None or model.kind != "inflector":
        model.n_features_in_ = whole_option("the number of features", count, 0, MAX_COLUMNS)
    if (names := _names(document, "feature_names")) is not None and count not in (None, len(names)):
        raise ValueError(f"it has {len(names)} names for {count} features")
    model.name_features(names)
    parts = {k: _restored(v, public, depth + 1) for k, v in document["parts"].items()}
    model.restore(document["state"] | parts)
    if (targets := _names(document, "target_names")) is not None:
        model.target_names_ = targets
    return model


def _names(document: dict[str, Any], key: str) -> list[str] | None:
    names = document[key]
    if names is not None and not (isinstance(names, list) and names and all(type(n) is str for n in names)):
        raise ValueError(f"{key} is not a list of names")
    return names
