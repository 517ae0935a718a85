"""Sentences that mean nearly the same, by a small model that runs here. Only `fetch` uses the network."""

import hashlib
import importlib
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import msgspec

from soma_action.model.errors import UserError
from soma_action.system import results

THRESHOLD = 0.65
FOLDER_VARIABLE = "SOMA_EMBEDDING_MODEL"
_MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MOST_TOKENS = 128
_MOST_VECTORS = 6000


def fetch() -> None:
    """Put the model in Soma's cache, unless it is there or the user has named a folder."""
    if os.environ.get(FOLDER_VARIABLE) or _is_there():
        return
    hub = _module("huggingface_hub")
    try:
        for name in _FILES:
            hub.hf_hub_download(_MODEL, name, revision=_REVISION, local_dir=_folder(), token=False)
    except Exception as error:  # the hub's client raises those of its own HTTP library too
        remedy = f"Try again, or set {FOLDER_VARIABLE} to a folder that holds {' and '.join(_FILES)}."
        raise UserError(f"Could not fetch {_MODEL} ({type(error).__name__}).", remedy) from None


def nearest(texts: Sequence[str], focus: Collection[int]) -> list[tuple[int, int, float]]:
    """Return, for each text in `focus`, the most similar other one and their cosine, if that reaches the threshold."""
    vectors = embed(texts)
    rows = sorted(focus)
    found = []
    for row, cosines in zip(rows, vectors[rows] @ vectors.T, strict=True):
        cosines[row] = -1
        if cosines[best := int(cosines.argmax())] >= THRESHOLD:
            found.append((row, best, float(cosines[best])))
    return found


def embed(texts: Sequence[str]) -> Any:
    """Return a matrix with a unit vector for each text. Raise UserError if the model is not at hand."""
    if not _is_there():
        if os.environ.get(FOLDER_VARIABLE):
            raise UserError(f"The folder in {FOLDER_VARIABLE} has no model.", f"It needs {' and '.join(_FILES)}.")
        raise UserError("The embedding model has not been fetched.", "`soma rules check --embeddings` fetches it.")
    numpy = _module("numpy")
    key = "vectors-" + hashlib.sha256(b"".join((_folder() / name).read_bytes() for name in _FILES)).hexdigest()
    try:
        known = msgspec.msgpack.decode(results.load(key), type=dict[str, bytes])
    except msgspec.DecodeError:
        known = {}
    if missing := sorted(set(texts) - known.keys()):
        known = dict([*known.items()][-_MOST_VECTORS:]) | {text: known[text] for text in texts if text in known}
        known |= _computed(missing)
        results.store(key, msgspec.msgpack.encode(known))
    return numpy.stack([numpy.frombuffer(known[text], "float32") for text in texts])


def _computed(texts: list[str]) -> dict[str, bytes]:
    numpy, runtime, tokenizers = _module("numpy"), _module("onnxruntime"), _module("tokenizers")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(_folder() / _FILES[0])).compile()
        session = runtime.InferenceSession(str(_folder() / _FILES[1]), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # neither library has an exception class of its own to catch
        raise UserError(f"The embedding model is damaged ({type(error).__name__}).", "Delete and fetch it.") from None
    found = {}
    # One at a time: the model is quantized over a whole batch, so a vector would depend on its neighbours.
    for text in texts:
        tokens = [each for each in tokenizer.encode(text[:2000]).ids if each]  # 0 is padding
        ids = numpy.array([tokens[:-1][: _MOST_TOKENS - 1] + tokens[-1:]], "int64")
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        mean = session.run(None, given)[0][0].mean(axis=0)
        found[text] = (mean / numpy.linalg.norm(mean)).astype("float32").tobytes()
    return found


def _folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or results.cache_folder("embedding-model"))


def _is_there() -> bool:
    return all((_folder() / name).is_file() for name in _FILES)


def _module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise UserError("The `embeddings` extra is not installed.", "Install `soma-action[embeddings]`.") from None
