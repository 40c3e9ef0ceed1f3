"""Run a model folder's networks in LiteRT."""

import hashlib
import threading
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError
from tf_retina.quiet import without_native_messages


def litert_file(name: str) -> str:
    return f"{name}.tflite"


def has_litert(folder: Path, card: ModelCard) -> bool:
    return all((folder / litert_file(name)).is_file() for name in card.networks)


class LiteRtModel:
    """An interpreter serves one thread, so each thread gets its own."""

    def __init__(self, folder: Path, *, threads: int = 1) -> None:
        self.card = ModelCard.load(folder)
        self.location, self._threads = str(folder), threads
        self._files = {}
        for name in self.card.networks:
            path = folder / litert_file(name)
            if not path.is_file():
                raise RetinaError(f"{path}: missing; for a run, give its training command again")
            self._files[name] = path.read_bytes()
        self._of_thread = threading.local()
        self.sha256 = hashlib.sha256(b"".join(self._files.values())).hexdigest()

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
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
        interpreters = vars(self._of_thread)
        if name not in interpreters or interpreters[name][0] != shape:
            try:
                interpreter = Interpreter(
                    model_content=self._files[name], num_threads=self._threads
                )
            except ValueError as error:
                raise RetinaError(f"the model's {litert_file(name)} is damaged") from error
            interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
            with without_native_messages():
                interpreter.allocate_tensors()
            interpreters[name] = shape, interpreter
        return interpreters[name][1]
