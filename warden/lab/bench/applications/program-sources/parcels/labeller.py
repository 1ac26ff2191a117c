import json
import os
import sys
import time

import redis

VERSION = "2.4.0"
QUEUE, PAPER = os.environ["LABEL_QUEUE"], os.environ["PAPER"]
BATCH_SIZE = int(os.environ["BATCH_SIZE"])


def log(level, message, **fields):
    pairs = "".join(
        f" {key}={json.dumps(value) if ' ' in str(value) else value}" for key, value in fields.items()
    )
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    sys.stdout.write(f'ts={now} level={level} msg="{message}"{pairs}\n')


def work(queue):
    # A job stays on the second list until it is done, so that a crash doesn't lose it.
    taken = f"{QUEUE}:taken"
    text = queue.lindex(taken, 0) or queue.blmove(QUEUE, taken, 1)
    if text is None:
        return
    job = json.loads(text)
    time.sleep(0.05)
    label = f"{PAPER} label for parcel {job['parcel']:06d}"
    queue.pipeline().rpush(f"done:{job['id']}", label).expire(f"done:{job['id']}", 30).lpop(taken).execute()
    log("info", "label printed", job=job["id"], parcel=job["parcel"], paper=PAPER)


log("info", "starting", version=VERSION, queue=QUEUE, batch_size=BATCH_SIZE)
sheets = [b"\xff" * (1 << 20) for _ in range(BATCH_SIZE)]
while True:
    try:
        with redis.Redis.from_url(os.environ["QUEUE_URL"], socket_connect_timeout=2) as connection:
            work(connection)
    except redis.RedisError as error:
        log("error", "queue unavailable", err=str(error))
        time.sleep(1)
