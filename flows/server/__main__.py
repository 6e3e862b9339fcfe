"""The private Prefect server's process: it prints its address, and serves until its parent lets go."""

import gc
import logging
import os
import signal
import socket
import sys
import threading

from crawler.lifeline import wait_for_parent


def main(lifeline: str, port: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupted flow still has its end to report
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        sys.exit(1)  # the parent explains
    address = "http://{}:{}".format(*listener.getsockname())
    print(address, flush=True)  # from now on, requests wait in the socket's queue
    os.environ.update(PREFECT_SERVER_CORS_ALLOWED_ORIGINS=address, PREFECT_SERVER_UI_API_URL="/api")

    gc.disable()  # collecting while Prefect builds its models would take a third of the start
    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(uvicorn.Config(create_app(), log_level="error", lifespan="on"))
    gc.freeze()
    gc.enable()

    def serve() -> None:
        try:
            server.run([listener])
        finally:
            os._exit(0)

    serving = threading.Thread(target=serve)  # on the main thread, uvicorn would act on Ctrl-C
    serving.start()
    wait_for_parent(lifeline)
    logging.disable()  # each service that is cut short would log a traceback
    server.should_exit = True
    serving.join()


main(sys.argv[1], int(sys.argv[2]))
