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
from padicfit.base.inputs import Features
from padicfit.base.options import KINDS, Options, model_of, option_values
from padicfit.io.text import Source, read_bytes, replacing, source_name
from padicfit.limits import MAX_DIGITS, MAX_NESTING, MAX_SPARSE_COLUMNS, check_limit

FORMAT, VERSION = "padicfit", 2
CODEBOOK = "taxonomy"  # The kind of a ``Taxonomy``.


def save(model: Any, path: Source) -> None:
    """Save a fitted model or a ``Taxonomy`` as JSON.

    Parameters
    ----------
    model : a fitted estimator of padicfit's, or a Taxonomy
    path : str or path
        If saving fails, a file that is already there is left intact.

    Examples
    --------
    >>> import padicfit, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     padicfit.save(padicfit.Taxonomy.from_paths(["tool > saw"]), f"{folder}/tools.json")
    ...     len(padicfit.load(f"{folder}/tools.json"))
    2
    """
    if not _is_saveable(model):
        raise ValueError(f"only padicfit's models and taxonomies can be saved, not {type(model).__name__}")
    if isinstance(fit := getattr(model, "fit_", model), Options):
        raise ValueError(f"this {type(model).__name__} is not fitted yet; call fit first")
    document = {"format": FORMAT, "version": VERSION}
    data = json.dumps(document | _document(fit), allow_nan=False, separators=(",", ":")).encode()
    longest = max(map(len, re.findall(b'"([-0-9/]{1000,})', data)), default=0)
    check_limit("the length of a number in the model", longest, MAX_DIGITS)  # Else it would not load.
    with replacing(path) as stream:
        stream.writelines([data, b"\n"])


def load(path: Source) -> Any:
    """Load what ``save`` or ``padicfit fit -o`` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator or Taxonomy
        An estimator is ready to predict.

    Examples
    --------
    >>> import padicfit, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     padicfit.save(padicfit.PadicLinearRegression().fit([[0], [1]], [1, 3]), f"{folder}/line.json")
    ...     padicfit.load(f"{folder}/line.json").equation()
    'y = 2*x0 + 1'
    """
    fit = load_fit(path)
    return fit if fit.kind == CODEBOOK else estimator_of(fit)


def estimator_of(model: Any) -> Any:
    """Wrap a fit, or the options of a model that is not fitted, in its scikit-learn estimator."""
    values = option_values(getattr(model, "options", model))
    values |= {name: estimator_of(value) for name, value in values.items() if isinstance(value, Options)}
    estimator = getattr(import_module("padicfit"), KINDS[model.kind][1])(**values)
    if not isinstance(model, Options):
        estimator.fit_ = model
    return estimator


def load_fit(path: Source) -> Any:
    """Load a saved file as a frozen fit, which needs no scikit-learn, or as a ``Taxonomy``."""
    return parse_model(read_bytes(path), source_name(path))


def parse_model(data: bytes, source: str) -> Any:
    """Do what ``load_fit`` does, on the bytes of a file that is called ``source`` in messages."""
    try:
        document = json.loads(data)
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
        return _restored(document, version, 0)
    except KeyError as error:
        raise ValueError(f"{source} is damaged: it lacks {quoted(str(error.args[0]))}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {str(error)[:300]}") from None


def _is_saveable(value: Any) -> bool:
    return getattr(value, "kind", None) in (*KINDS, CODEBOOK)


def _codebooks() -> Any:
    return import_module("padicfit.taxonomy.saving")


def _document(model: Any) -> dict[str, Any]:
    """Describe a taxonomy, a fit, or the options of a model inside another."""
    if model.kind == CODEBOOK:
        return {"kind": CODEBOOK, "state": _codebooks().state_of(model)}
    parameters = option_values(getattr(model, "options", model))
    parameters.pop("scheduler", None)  # A file must not send its reader's data to an address.
    if isinstance(parameters.get("random_state"), np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    document = {"kind": model.kind, "parameters": {k: _encoded(v, k) for k, v in parameters.items()}}
    if isinstance(model, Options):
        return document
    state = model.state()
    return document | {
        "feature_count": model.features.count,
        "feature_names": model.features.given_names,
        "target_names": model.target_names,
        "decimal_target": model.decimal_target,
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


def _decoded(value: Any, version: int, depth: int) -> Any:
    check_limit("the depth of nesting", depth, MAX_NESTING)
    match value:
        case list():
            return [_decoded(item, version, depth + 1) for item in value]
        case {"float": str(text)}:
            return float(text)
        case {"number": str(text)}:
            return parse_number(text)
        case {"tuple": list(items)}:
            return tuple(_decoded(items, version, depth))
        case {"dict": list(pairs)}:
            return dict(_decoded(pairs, version, depth))
        case {"model": dict(document)}:
            return (_restored if document["kind"] == CODEBOOK else _options)(document, version, depth + 1)
        case dict():
            raise ValueError("a parameter has an unknown form")
    return value


def _options(document: dict[str, Any], version: int, depth: int) -> Options:
    values = {k: _decoded(v, version, depth) for k, v in document["parameters"].items() if k != "scheduler"}
    return model_of(document["kind"]).options(**values)


def _restored(document: dict[str, Any], version: int, depth: int) -> Any:
    check_limit("the depth of nesting", depth, MAX_NESTING)
    state = document["state"] | {"version": version}
    if document["kind"] == CODEBOOK:
        return _codebooks().from_state(state)
    options, names = _options(document, version, depth), _names(document, "feature_names")
    if (count := document["feature_count"]) is not None or options.kind != "inflector":
        whole_option("the number of features", count, 0, MAX_SPARSE_COLUMNS)
    if names is not None and count not in (None, len(names)):
        raise ValueError(f"it has {len(names)} names for {count} features")
    state |= {k: _restored(v, version, depth + 1) for k, v in document["parts"].items()}
    common: dict[str, Any] = {
        "features": Features(count, names),
        "target_names": _names(document, "target_names"),
    }
    common["decimal_target"] = document.get("decimal_target") is True
    return model_of(options.kind).fit.from_state(state, options, **common)


def _names(document: dict[str, Any], key: str) -> tuple[str, ...] | None:
    if (names := document[key]) is None:
        return None
    if not (isinstance(names, list) and names and all(type(name) is str for name in names)):
        raise ValueError(f"{key} is not a list of names")
    return tuple(names)
