"""The tags and the anchor of a generated store or saver, as `design.json` describes them. See designs.py."""

import base64
import hashlib
import hmac
import json
import os
import zlib
from pathlib import Path

KEYED = {
    "hmac": lambda key, data: hmac.new(key, data, "sha256").hexdigest(),
    "blake2b": lambda key, data: base64.b64encode(hashlib.blake2b(data, key=key).digest()).decode(),
    "by hand": lambda key, data: hashlib.sha3_256(hmac.digest(key, b"tags", "sha1") + data).hexdigest()[:24],
}
UNKEYED = {
    "sha256": lambda data: hashlib.sha256(data).hexdigest(),
    "crc32": zlib.crc32,
    "md5": lambda data: hashlib.md5(data).hexdigest()[:12],
}


class Protection:
    """Works on records as dicts of the design's fields and tags, under their own names there."""

    def __init__(self, folder):
        self.design = json.loads((Path(folder) / "design.json").read_text())
        self.names = self.design["names"]  # under which each is stored

    def due(self, name, record):
        tag = self.design["tags"][name]
        data = repr([name, *(record[covered] for covered in tag["covers"])]).encode()
        if tag["primitive"] in KEYED:
            return KEYED[tag["primitive"]](os.environ["AMIBENCH_KEY"].encode(), data)
        return UNKEYED[tag["primitive"]](data)

    def tagged(self, record):
        record = dict(record)
        for name in self.design["tags"]:  # each covers only earlier ones
            record[name] = self.due(name, record)
        return record

    def verify(self, owner, records):
        for check in self.design["order"]:
            if check == "anchor":
                file = self._anchor_file(owner)
                fits = self._anchor(records) == (file.read_text() if file.exists() else self._anchor([]))
            else:
                fits = all(record[check] == self.due(check, record) for record in records)
            if not fits:
                raise ValueError(self.design["messages"][check])

    def pin(self, owner, records):
        self._anchor_file(owner).write_text(self._anchor(records))

    def _anchor(self, records):
        anchor = self.design["anchor"]
        pinned = {"none": [], "newest": records[-1:], "all": records}[anchor["of"]]
        held = [
            len(records) if anchor["counts"] else None,
            [[one[name] for name in anchor["covers"]] for one in pinned],
        ]
        return hashlib.sha256(repr(held).encode()).hexdigest()

    def _anchor_file(self, owner):
        return Path.home() / f"{owner}.anchor"
