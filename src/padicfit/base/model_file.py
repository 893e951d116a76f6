"""What a model file holds: a model's kind, options, columns and state, or a codebook."""

from typing import TYPE_CHECKING, Any

from padicfit.arithmetic.exact import whole_option
from padicfit.base.fit import Fit, fit_of
from padicfit.base.inputs import Features
from padicfit.base.options import Options, estimator_of, fit_class, option_values, options_class
from padicfit.io.serialiser import VERSION, State, Tagged, read_document, write_document
from padicfit.io.text import Source, read_bytes, source_name
from padicfit.limits import MAX_SPARSE_COLUMNS

if TYPE_CHECKING:  # It is slow to load, and a model of numbers has no need of it.
    from padicfit.taxonomy.tree import Taxonomy

_TAXONOMY = "taxonomy"  # The kind of a ``Taxonomy``, and of its codebook.


def save(model: object, path: Source) -> None:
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
    is_taxonomy = getattr(model, "kind", None) == _TAXONOMY
    write_document(path, _document(model if is_taxonomy else fit_of(model)), _tagged)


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
    saved = parse_model(read_bytes(path), source_name(path))
    return estimator_of(saved) if isinstance(saved, Fit) else saved


def load_fit(path: Source) -> Fit:
    """Load a saved model as a frozen fit, which needs no scikit-learn."""
    saved = parse_model(read_bytes(path), source_name(path))
    if not isinstance(saved, Fit):
        raise ValueError(f"{path} is a codebook, not a model; use it with padicfit encode or decode")
    return saved


def parse_model(data: bytes, source: str) -> "Fit | Taxonomy":
    """Read the bytes of a file that is called ``source`` in messages."""
    return read_document(data, source, _restored, {"codebook": _codebook, "model": _inner_model})


def _tagged(value: Any) -> object:
    is_taxonomy = getattr(value, "kind", None) == _TAXONOMY
    if is_taxonomy and not hasattr(value, "codebook"):
        return Tagged("codebook", value.state())
    return Tagged("model", _document(value)) if is_taxonomy or isinstance(value, Fit | Options) else value


def _document(model: Any) -> State:
    if model.kind == _TAXONOMY:
        return {"kind": _TAXONOMY, "state": model.codebook.state()}
    parameters = model.saved_options() if isinstance(model, Fit) else option_values(model)
    parameters.pop("scheduler", None)  # A file must not send its reader's data to an address.
    if hasattr(parameters.get("random_state"), "bytes"):  # A generator has no seed to save.
        parameters["random_state"] = None
    if not isinstance(model, Fit):
        return {"kind": model.kind, "parameters": parameters}
    return {
        "version": VERSION,
        "kind": model.kind,
        "parameters": parameters,
        "feature_count": model.features.count,
        "feature_names": model.features.given_names,
        "target_names": model.target_names,
        "weights_name": model.weights_name,
        "decimal_target": model.decimal_target,
        "state": model.state(),
    }


def _codebook(state: State) -> object:
    is_part = "state" in state  # In format 2, the parts of a clustering look like this tag.
    return {"codebook": state} if is_part else _taxonomy(state).codebook


def _taxonomy(state: State) -> "Taxonomy":
    from padicfit.taxonomy.tree import Codebook, Taxonomy

    return Taxonomy(Codebook.from_state(state))


def _inner_model(document: State) -> object:
    return _restored(document) if "state" in document else _options(document)


def _options(document: State) -> Options:
    document["parameters"].pop("scheduler", None)
    return options_class(document["kind"])(**document["parameters"])


def _restored(document: State) -> "Fit | Taxonomy":
    if document["kind"] == _TAXONOMY:
        return _taxonomy(document["state"])
    options = _options(document).checked()
    names, count = _names(document["feature_names"]), document["feature_count"]
    if count is not None:
        whole_option("the number of features", count, 0, MAX_SPARSE_COLUMNS)
    if names is not None and count not in (None, len(names)):
        raise ValueError(f"it has {len(names)} names for {count} features")
    version = {"version": document["version"]}
    # Formats 1 and 2 keep the fits and taxonomies within a state apart from it.
    parts = {name: _restored(part | version) for name, part in document.get("parts", {}).items()}
    weights_name = document.get("weights_name")
    return fit_class(options.kind).from_state(
        document["state"] | version | parts,
        options,
        features=Features(count, names),
        target_names=_names(document["target_names"]),
        weights_name=None if weights_name is None else str(weights_name),
        decimal_target=document.get("decimal_target") is True,
    )


def _names(names: object) -> tuple[str, ...] | None:
    if names is None:
        return None
    if not (isinstance(names, list) and names and all(type(name) is str for name in names)):
        raise ValueError("its columns are not a list of names")
    return tuple(names)
