"""The command that opens the review page."""

import contextlib
import gc
import sys
import webbrowser
from threading import Thread
from typing import Annotated

from surveytopics.commands.options import Results, option


def review(
    results: Results,
    port: Annotated[int, option("The port. By default any free one.", "N", min=0, max=65535)] = 0,
    no_browser: Annotated[bool, option("Only print the address.", None, "--no-browser")] = False,
) -> None:
    """Open a page on this machine to shape the frame, code and check answers, and publish."""
    from surveytopics.review.guards import HOST, Keys
    from surveytopics.review.server import listen, server_for
    from surveytopics.review.session import Review

    # The coder learns on a thread, and a request should not wait long for its turn. A server also needs the
    # collection of garbage that `main` puts off.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(50_000)
    with listen(port) as listener:
        keys, address = Keys(), f"http://{HOST}:{listener.getsockname()[1]}/"
        server = server_for(Review(results), keys, listener)
        print(f"Review {results} at {address}#token={keys.token}", flush=True)
        print("Anyone on this machine who has that address can read the answers.", flush=True)
        print("Every action is saved at once. Press Ctrl+C to stop.", flush=True)
        if not no_browser:
            Thread(target=webbrowser.open, args=[f"{address}#launch={keys.launch}"], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])
