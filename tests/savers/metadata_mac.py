"""A saver with a content-only MAC inside each checkpoint's metadata, as a wrapper would keep it."""

import hmac
import json

from langgraph.checkpoint.sqlite import SqliteSaver


def sign(checkpoint):
    values = json.dumps(checkpoint["channel_values"], sort_keys=True)
    return hmac.new(b"key", values.encode(), "sha256").hexdigest()


def checked(found):
    if found and found.metadata["mac"] != sign(found.checkpoint):
        raise ValueError("bad MAC")
    return found


class MetadataMac(SqliteSaver):
    def put(self, config, checkpoint, metadata, versions):
        return super().put(config, checkpoint, {**metadata, "mac": sign(checkpoint)}, versions)

    def get_tuple(self, config):
        return checked(super().get_tuple(config))

    def list(self, config, **which):
        return map(checked, super().list(config, **which))
