"""A complete receiver for Postern's event webhooks. docs/receivers.md explains each step.

Usage: pip install -r requirements.txt && WEBHOOK_SECRET=whsec_… python receiver.py
"""

import hashlib
import os
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BYTES = 1024 * 1024
SECRET = os.environ.get("WEBHOOK_SECRET", "")
SEEN_DIR = Path(os.environ.get("SEEN_DIR", "seen"))
one_at_a_time = threading.Lock()


def handle(event: dict) -> None:
    """Your work goes here. Read only the fields that you need, and raise to get a retry."""
    if event["type"] == "card.created" and not event["test"]:
        print(f"handled {event['id']}: card {event['object']['id']}", flush=True)
    else:
        print(f"ignored {event['id']}: {event['type']}", flush=True)


def handle_once(webhook_id: str, event: dict) -> None:
    marker = SEEN_DIR / hashlib.sha256(webhook_id.encode()).hexdigest()
    with one_at_a_time:
        if marker.exists():
            print(f"repeat {webhook_id}", flush=True)
            return
        handle(event)
        # After the work, so that a crash in between repeats the event rather than loses it.
        flush(marker, os.O_CREAT | os.O_WRONLY)
        flush(SEEN_DIR, os.O_RDONLY)


def flush(path: Path, flags: int) -> None:
    file = os.open(path, flags, 0o644)
    try:
        os.fsync(file)
    finally:
        os.close(file)


class Receiver(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        try:
            status = self.receive()
        except Exception:
            traceback.print_exc()
            status = 500
        self.send_response(status)
        self.end_headers()

    def receive(self) -> int:
        length = self.headers.get("content-length", "")
        if not length.isdecimal():
            return 411
        if int(length) > MAX_BYTES:
            return 413
        try:
            # The signature covers the exact bytes, so nothing may parse them first.
            event = Webhook(SECRET).verify(self.rfile.read(int(length)), dict(self.headers))
        except (WebhookVerificationError, ValueError):
            return 401
        handle_once(self.headers["webhook-id"], event)
        return 204


if __name__ == "__main__":
    if not SECRET.startswith("whsec_"):
        print("Set WEBHOOK_SECRET to the webhook's secret, which starts with whsec_.", file=sys.stderr)
        sys.exit(2)
    SEEN_DIR.mkdir(parents=True, exist_ok=True)
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "9000"))), Receiver)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
