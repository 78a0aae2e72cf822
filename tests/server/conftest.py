import threading
import time
from contextlib import ExitStack

import httpx2
import pytest
import uvicorn

from handful.server.app import listen, make_app
from handful.server.desk import Desk
from handful.server.guard import Access


@pytest.fixture
def serve(tmp_path):
    """Serve a new model on loopback, and return a client that has the server's desk."""
    with ExitStack() as running:

        def start(model, **access):
            desk = Desk(tmp_path / "served.handful", new=model)
            listener = running.enter_context(listen("127.0.0.1", 0))
            server = uvicorn.Server(
                uvicorn.Config(make_app(desk, Access(**access)), log_level="error")
            )
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            running.callback(thread.join)
            running.callback(setattr, server, "should_exit", True)
            while not server.started:
                time.sleep(0.01)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            client = running.enter_context(
                httpx2.Client(base_url=address, timeout=120, trust_env=False)
            )
            client.desk = desk
            return client

        yield start
