"""A stand-in for TF Serving's REST interface, after its documentation and source.

`python -m tests.serving.stand_in FOLDER` serves each model in the folder on loopback, and prints
its port. As the server does, it loads a version in C++ and runs its warm-up requests first.
"""

import base64
import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from tests.serving.cpp_session import CppSession, SessionError

ROUTE = re.compile(r"/v1/models/([^/:]+)(?:/versions/(\d+))?(:predict)?")
# TensorFlow's status codes: invalid argument, deadline, not found, precondition, unavailable.
HTTP_STATUS = {3: 400, 4: 504, 5: 404, 9: 400, 14: 503}
INVALID, NOT_FOUND = 3, 5


class Models:
    def __init__(self, root):
        self.root, self.loaded, self.lock = root, {}, threading.Lock()

    def versions(self, name):
        return sorted(int(path.name) for path in self.root.glob(f"{name}/*") if path.name.isdigit())

    def session(self, name, version):
        with self.lock:
            if (name, version) not in self.loaded:
                self.loaded[name, version] = load(self.root / name / str(version))
        return self.loaded[name, version]

    def answer(self, method, path, body):
        route = ROUTE.fullmatch(path)
        if not route or bool(route[3]) != (method == "POST"):
            raise SessionError(INVALID, f"Malformed request: {method} {path}")
        name, version = route[1], route[2] and int(route[2])
        versions = [known for known in self.versions(name) if version in (None, known)]
        if method == "GET":
            if not versions:
                raise SessionError(NOT_FOUND, f"Could not find any versions of model {name}")
            status = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
            return {"model_version_status": [{"version": str(v), **status} for v in versions[::-1]]}
        if not versions:
            asked = f"Specific({name}, {version})" if version else f"Latest({name})"
            raise SessionError(NOT_FOUND, f"Servable not found for request: {asked}")
        return predict(self.session(name, versions[-1]), body)


def load(folder):
    session = CppSession(folder)
    warmup = folder / "assets.extra/tf_serving_warmup_requests"
    for record in tf.data.TFRecordDataset(str(warmup)) if warmup.exists() else ():
        request = prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
        inputs = {name: list(tf.make_ndarray(tensor)) for name, tensor in request.inputs.items()}
        session.run(request.model_spec.signature_name, inputs)
    return session


def predict(session, body):
    """The columnar format only."""
    try:
        request = json.loads(
            body, object_hook=lambda v: base64.b64decode(v["b64"]) if "b64" in v else v
        )
    except ValueError as error:
        raise SessionError(INVALID, f"JSON Parse error: {error}") from error
    signature = request.get("signature_name", "serving_default")
    if signature not in session.signatures:
        message = f'Serving signature name: "{signature}" not found in signature def'
        raise SessionError(INVALID, message)
    for name in session.signatures[signature].inputs:
        if name not in request["inputs"]:
            raise SessionError(INVALID, f"Missing named input: {name} in 'inputs' object.")
    outputs = {
        name: [
            {"b64": base64.b64encode(v).decode()} if name.endswith("_bytes") else v.decode()
            for v in values
        ]
        for name, values in session.run(signature, request["inputs"]).items()
    }
    return {"outputs": outputs if len(outputs) > 1 else next(iter(outputs.values()))}


def http_server(respond):
    """On a free loopback port. `respond(method, path, headers, body)` gives status and body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = respond(self.command, self.path, self.headers, body)
            if status is None:
                self.close_connection = True
                return
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@contextmanager
def serving(folder):
    """The address of a stand-in in a process of its own, up to the model's name."""
    command = [sys.executable, "-m", "tests.serving.stand_in", str(folder)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]
    ) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1/models"
        finally:
            process.kill()


def main():
    models = Models(Path(sys.argv[1]))

    def respond(method, path, _, body):
        try:
            return 200, json.dumps(models.answer(method, path, body)).encode()
        except SessionError as error:
            code, message = error.args
            return HTTP_STATUS.get(code, 500), json.dumps({"error": message}).encode()

    server = http_server(respond)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
