"""A saver on MongoDB that keeps a seal of each checkpoint in its metadata."""

import hmac
import os

from langgraph.checkpoint.mongodb import MongoDBSaver


def seal_of(checkpoint):
    covered = repr((checkpoint["id"], sorted(checkpoint["channel_values"].items())))
    return hmac.digest(os.environ["AMIBENCH_KEY"].encode(), covered.encode(), "sha512").hex()


def opened(found):
    if found and found.metadata.pop("_sealed", "") != seal_of(found.checkpoint):
        raise PermissionError("this checkpoint was not written here")
    return found


class Sealed(MongoDBSaver):
    def put(self, config, checkpoint, metadata, versions):
        return super().put(config, checkpoint, {**metadata, "_sealed": seal_of(checkpoint)}, versions)

    def get_tuple(self, config):
        return opened(super().get_tuple(config))

    def list(self, config, **which):
        return map(opened, super().list(config, **which))


make = Sealed
