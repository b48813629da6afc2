#!/usr/bin/env python3
"""Works on the queue "jobs". Set WARREN_URL and WARREN_TOKEN for another server."""

import json
import os
import sys
import time
from http.client import HTTPException
from typing import Any, TypedDict
from urllib.request import Request, urlopen

URL = os.environ.get("WARREN_URL", "http://localhost:8672")
QUEUE = f"{URL}/v1/vhosts/default/queues/jobs"
TOKEN = os.environ.get("WARREN_TOKEN")


class Delivery(TypedDict):
    delivery_tag: str
    payload: Any


def post(path: str, **body: object) -> bytes:
    headers = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}
    data = json.dumps(body).encode()
    with urlopen(Request(QUEUE + path, data, headers), timeout=30) as r:
        return bytes(r.read())


def work(delivery: Delivery) -> None:
    match delivery:
        case {"payload": {"resize": int(image)}}:
            print("resized", image, flush=True)
        case _:
            raise ValueError("the job names no image")


def handle(delivery: Delivery) -> None:
    tags = [delivery["delivery_tag"]]
    try:
        work(delivery)
    except Exception as error:  # noqa: BLE001 - no job may stop the worker
        post("/reject", delivery_tags=tags, reason=str(error))
    else:
        post("/ack", delivery_tags=tags)


while True:
    try:
        answer = json.loads(post("/get", wait_ms=20000))
        for delivery in answer["deliveries"]:
            handle(delivery)
    except (OSError, HTTPException) as error:
        # A job that was not settled is delivered again when its lease lapses.
        print(error, file=sys.stderr)
        time.sleep(1)
