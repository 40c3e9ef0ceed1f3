"""Open a model folder, and run its networks in LiteRT."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tf_retina.card import CARD_FILE, NETWORKS, ModelCard, Task
from tf_retina.errors import RetinaError, naming

BUNDLED = Path(__file__).parents[1] / "bundled"


def litert_file(name: str) -> str:
    return f"{name}.tflite"


class Model:
    """A card and its networks. One thread may use it at a time."""

    def __init__(self, folder: Path, *, threads: int = 1) -> None:
        self.card = ModelCard.load(folder)
        self._threads = threads
        self._files = {}
        for name in NETWORKS[self.card.task]:
            path = folder / litert_file(name)
            if not path.is_file():
                raise RetinaError(f"{path}: missing; export the run with tf-retina export_litert")
            self._files[name] = path.read_bytes()
        self._interpreters: dict[str, tuple[tuple, Interpreter]] = {}
        self.sha256 = hashlib.sha256(b"".join(self._files.values())).hexdigest()

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        """The named network's probabilities for a batch of prepared inputs."""
        interpreter = self._interpreter(name, (1, *batch.shape[1:]))
        source = interpreter.get_input_details()[0]["index"]
        result = interpreter.get_output_details()[0]["index"]
        outputs = []
        for example in batch:
            interpreter.set_tensor(source, np.ascontiguousarray(example[None], np.float32))
            interpreter.invoke()
            outputs.append(interpreter.get_tensor(result))
        return np.concatenate(outputs)

    def _interpreter(self, name: str, shape: tuple) -> Interpreter:
        """One a network, made anew for a new size: the fast kernels are planned for one size."""
        if name not in self._interpreters or self._interpreters[name][0] != shape:
            try:
                interpreter = Interpreter(
                    model_content=self._files[name], num_threads=self._threads
                )
            except ValueError as error:
                raise RetinaError(f"the model's {litert_file(name)} is damaged") from error
            interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
            with _without_native_messages():
                interpreter.allocate_tensors()
            self._interpreters[name] = shape, interpreter
        return self._interpreters[name][1]


def open_model(folder: Path | None, task: Task, preparation: str, *, threads: int = 1) -> Model:
    """The model in `folder`, or the bundled one; refused if it was made for something else."""
    folder = folder or BUNDLED / task
    if not (folder / CARD_FILE).is_file():
        raise RetinaError(f"{folder}: not a model folder, since it has no {CARD_FILE}")
    model = _open(folder.resolve(), threads, (folder / CARD_FILE).stat().st_mtime_ns)
    with naming(folder):
        model.card.require(task, preparation)
    return model


@lru_cache(maxsize=2)
def _open(folder: Path, threads: int, _written_ns: int) -> Model:
    return Model(folder, threads=threads)


@contextmanager
def _without_native_messages() -> Iterator[None]:
    """LiteRT announces its kernels on the C standard error, and has no setting against it."""
    original = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
