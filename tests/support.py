"""Calling the API as its users do, through Django's test client."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from rating.access.keys import issue_key
from rating.access.models import ApiKey
from rating.core.callers import COMMAND_LINE, Scope


class Api:
    """Paths are relative to /api/v1/. Replies are Django's, with `status_code` and `json()`."""

    def __init__(self, scopes=tuple(Scope), **limits):
        self.key = ApiKey(name="tests", scopes=list(scopes), **limits)
        self.secret = issue_key(self.key, COMMAND_LINE)
        self.client = Client(headers={"Authorization": f"Bearer {self.secret}"})

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query)

    def post(self, path, body=None, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body or {})
        return self.client.post(f"/api/v1/{path}", data, content_type="application/json", headers=headers)

    def import_book(self, kind, code, files, **fields):
        """Publishes from 2000-01-01 unless told otherwise. A file is CSV text, or its name and bytes."""
        uploads = {
            table: SimpleUploadedFile(*((f"{table}.csv", file.encode()) if isinstance(file, str) else file))
            for table, file in files.items()
        }
        fields = {"publish": "true", "accept_warnings": "true", "effective": "2000-01-01", **fields}
        return self.client.post(f"/api/v1/{kind}/books/{code}/import/", {**fields, **uploads})

    def publish(self, kind, code, files, **fields):
        reply = self.import_book(kind, code, files, **fields)
        assert reply.status_code == 200, reply.json()
        return reply.json()

    def quote(self, kind, **request):
        reply = self.post(f"{kind}/quotes/", request)
        assert reply.status_code == 201, reply.json()
        return reply.json()


def lanes(*rows):
    """A freight tariff with breaks at 0 and 500 lb. A row is "276,326,90,42,36"."""
    return {"lanes": "\n".join(["origin,destination,minimum,0,500", *rows])}


def shipment(book="acme", destination="326", weight=100, **fields):
    return {"book": book, "origin": "276", "destination": destination, "items": [{"weight": weight}], **fields}


def price(api, **fields):
    return api.quote("freight", **shipment(**fields))["result"]["total"]


def refused(reply):
    return reply.status_code, reply.json()["code"]
