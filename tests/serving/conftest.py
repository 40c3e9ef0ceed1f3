import os
import threading

import pytest
import urllib3
from PIL import Image

from tests.exports import SECRET, raster_mm, write_heyex
from tests.serving.stand_in import http_server, serving
from tf_retina.cli.main import main


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """The bundled models, exported as the manual says."""
    folder = tmp_path_factory.mktemp("models")
    for task in ("flecks", "ez"):
        assert main(["export_model", f"--run={task}", f"--out={folder / task}"]) == 0
    return folder


@pytest.fixture(scope="session")
def stand_in(exports):
    with serving(exports) as address:
        yield address


@pytest.fixture(scope="session")
def server(request):
    """A real server with the bundled models, if TF_RETINA_TEST_SERVER is its http://HOST:PORT."""
    if real := os.environ.get("TF_RETINA_TEST_SERVER"):
        return f"{real.rstrip('/')}/v1/models"
    return request.getfixturevalue("stand_in")


@pytest.fixture(scope="session")
def scans(tmp_path_factory, cube, fundus):
    folder = tmp_path_factory.mktemp(SECRET)
    Image.fromarray(fundus.image.pixels[:750, :701]).save(folder / "eye.png")
    ends_mm = raster_mm([1 + 0.18 * i for i in range(25)], 384)
    write_heyex(folder / "cube", cube.volume.bscans, ends_mm)
    return folder


class Relay:
    """Stands between client and server. `fault(number, path)` may answer in the server's place."""

    def __init__(self, server):
        self.origin, self.seen, self.fault = server.removesuffix("/v1/models"), [], lambda *_: None
        self.http = http_server(self.respond)
        self.address = f"http://127.0.0.1:{self.http.server_port}/v1/models"

    def respond(self, method, path, headers, body):
        self.seen.append((path, headers, body))
        if faulty := self.fault(len(self.seen), path):
            return faulty
        response = urllib3.request(method, self.origin + path, body=body or None, timeout=120)
        return response.status, response.data


@pytest.fixture
def relay(server):
    relay = Relay(server)
    threading.Thread(target=relay.http.serve_forever, args=(0.02,), daemon=True).start()
    yield relay
    relay.http.shutdown()
    relay.http.server_close()
