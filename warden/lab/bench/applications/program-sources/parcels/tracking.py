import json
import logging
import os
import uuid
from contextlib import closing

import psycopg2
import redis
from flask import Flask, abort

VERSION = "5.2.0"
CARRIERS = {"postnl": "3S", "bpost": "32", "dpd": "05"}

logging.basicConfig(level=logging.INFO, format="[%(asctime)s] %(levelname)s in %(module)s: %(message)s")
app = Flask(__name__)
depot = os.environ["DEPOT"]
app.logger.info("tracking %s for depot %s, keeping %s days", VERSION, depot, os.environ["RETENTION_DAYS"])


@app.get("/parcels/<int:number>")
def parcel(number):
    with closing(psycopg2.connect(os.environ["DATABASE_URL"], connect_timeout=3)) as database, database:
        cursor = database.cursor()
        cursor.execute("SELECT town, grams FROM parcels WHERE id = %s", [number])
        town, grams = cursor.fetchone() or abort(404)
        cursor.execute("INSERT INTO lookups (parcel, depot) VALUES (%s, %s)", [number, depot])
    found = {"town": town, "grams": grams, "barcode": f"{CARRIERS[os.environ['CARRIER']]}{number}"}
    if os.environ.get("FEATURE_ESTIMATES") == "on":
        found["days"] = found["route"]["legs"] + 1
    return found


@app.get("/labels/<int:number>")
def label(number):
    job = {"id": uuid.uuid4().hex[:12], "parcel": number}
    with redis.Redis.from_url(os.environ["QUEUE_URL"], socket_connect_timeout=2) as queue:
        queue.rpush(os.environ["LABEL_QUEUE"], json.dumps(job))
        reply = queue.blpop(f"done:{job['id']}", timeout=3)
    if reply is None:
        app.logger.error("no label for parcel %s after 3 s (job %s)", number, job["id"])
        abort(504)
    return reply[1]
