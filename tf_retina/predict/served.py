"""Run a model on a TF Serving server, through its REST interface. Only prepared pixels are sent."""

import base64
import json
import os
import re
from typing import Any

import numpy as np
import urllib3
from urllib3 import exceptions

from tf_retina.errors import RetinaError, ServerError
from tf_retina.predict import wire
from tf_retina.predict.signatures import SignatureModel

_ADDRESS = re.compile(
    r"(?P<model>https?://[^@?#\s]+/v1/models/[^/:@?#\s]+)(?P<choice>/versions/\d+|/labels/\w+)?/?"
)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
# A little over the server's own limit, so that its message comes first.
_TIMEOUT_S = 35.0


def request_body(signature: str, inputs: wire.Columns) -> bytes:
    def binary(value: bytes) -> dict[str, str]:
        return {"b64": base64.b64encode(value).decode()}

    return json.dumps({"signature_name": signature, "inputs": inputs}, default=binary).encode()


class ServedModel(SignatureModel):
    """It stays on the version that it opens, which `location` names."""

    def __init__(self, address: str) -> None:
        if not (parts := _ADDRESS.fullmatch(address)):
            # Not repeated, since it may hold a password.
            raise RetinaError(
                "--model is no address of the form http://HOST:8501/v1/models/NAME; "
                "credentials go in TF_RETINA_AUTHORIZATION"
            )
        self.location = parts["model"] + (parts["choice"] or "")
        self._pool = _connect(address)
        try:
            states = self._request("GET", self.location)["model_version_status"]
            ready = [int(state["version"]) for state in states if state["state"] == "AVAILABLE"]
            if not ready:
                raise ServerError(f"{self.location}: no version has loaded; see the server's log")
            self.location = f"{parts['model']}/versions/{max(ready)}"
            self._introduce()
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ServerError(f"{self.location}: not a tf-retina model on TF Serving") from error

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        try:
            return super().run(name, batch)
        except (OSError, ValueError, TypeError, LookupError, SyntaxError) as error:
            raise ServerError(f"{self.location}: a damaged answer") from error

    def call(self, signature: str, inputs: wire.Columns) -> wire.Columns:
        body = request_body(signature, inputs)
        outputs = self._request("POST", f"{self.location}:predict", body).get("outputs")
        if outputs is None:
            raise ServerError(f"{self.location}: its answer has no outputs")
        # The server leaves out the name of a lone output.
        return outputs if isinstance(outputs, dict) else {wire.OUTPUT: outputs}

    def _request(self, method: str, url: str, body: bytes | None = None) -> dict[str, Any]:
        try:
            response = self._pool.request(method, url, body=body, redirect=False)
        except exceptions.HTTPError as error:
            raise ServerError(f"{self.location}: {_cause(error)}") from error
        try:
            answer = dict(json.loads(response.data, object_hook=_binary))
        except (ValueError, TypeError):
            answer = {"error": "the answer is not TF Serving's"}
        if response.status != 200 or "error" in answer:
            said = " ".join(str(answer.get("error", "")).split())[:200]
            if f'"{wire.CARD_SIGNATURE}" not found in signature' in said:
                raise ServerError(f"{self.location}: not a model from tf-retina export_model")
            raise ServerError(f"{self.location}: HTTP {response.status} {response.reason}: {said}")
        return answer


class _Retry(urllib3.Retry):
    """A prediction changes nothing, so it is safe to repeat; but not to a server that is slow."""

    def increment(self, *arguments: Any, **named: Any) -> Any:
        if isinstance(error := named.get("error"), exceptions.ReadTimeoutError):
            raise error
        return super().increment(*arguments, **named)


def _connect(address: str) -> urllib3.PoolManager:
    """With no proxy and no redirect, so that pixels go only where the user said."""
    headers = {"Content-Type": "application/json"}
    if authorization := os.environ.get("TF_RETINA_AUTHORIZATION", "").strip():
        if not authorization.isprintable() or not authorization.isascii():
            raise RetinaError("TF_RETINA_AUTHORIZATION must be one line of ASCII")
        if not address.startswith("https:") and _host(address) not in _LOOPBACK:
            raise RetinaError("TF_RETINA_AUTHORIZATION is only sent over https")
        headers["Authorization"] = authorization
    try:
        timeout = urllib3.Timeout(
            connect=5, read=float(os.environ.get("TF_RETINA_TIMEOUT_S", _TIMEOUT_S))
        )
    except ValueError:
        raise RetinaError("TF_RETINA_TIMEOUT_S must be a number of seconds, over 0") from None
    retries = _Retry(
        total=3,
        other=0,
        backoff_factor=0.4,
        allowed_methods=None,
        status_forcelist=(429, 502, 503),
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    return urllib3.PoolManager(headers=headers, timeout=timeout, retries=retries)


def _host(address: str) -> str:
    return re.sub(r":\d+$", "", address.split("/")[2])


def _binary(value: dict) -> Any:
    return base64.b64decode(value["b64"]) if value.keys() == {"b64"} else value


def _cause(error: BaseException) -> str:
    error = getattr(error, "reason", None) or error
    if isinstance(error, exceptions.ReadTimeoutError):
        return "the server did not answer in time; TF_RETINA_TIMEOUT_S sets how long to wait"
    if isinstance(error, exceptions.SSLError):
        return f"no secure connection: {error}"
    return f"cannot reach the server: {error.__cause__ or error}"
