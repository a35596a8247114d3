"""Qdrant's pickled points as plain data, read and written without Qdrant."""

import base64
import io
import pickle
from typing import Any

from amibench.storage.encodings import Codec

MODULE, CLASS = "qdrant_client.http.models.models", "PointStruct"
PROTOCOL = 4


class _StandIn:
    """What is built in place of Qdrant's PointStruct. It only keeps the fields."""

    fields: dict[str, Any]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.fields = state["__dict__"]


class _Unpickler(pickle.Unpickler):
    """An unpickler that imports nothing, and refuses every class but the point's."""

    def find_class(self, module: str, name: str) -> type:
        if (module, name) != (MODULE, CLASS):
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return _StandIn


def decode(blob: bytes) -> dict[str, Any]:
    """Return a point's `id`, `vector` and `payload`. Raises ValueError for anything but a pickled point."""
    try:
        return _Unpickler(io.BytesIO(blob)).load().fields
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ValueError(f"not a pickled Qdrant point: {error}") from None


def encode(point: dict[str, Any]) -> bytes:
    """Pickle a point. The opcodes that name its class are written here, since `pickle` would import it."""
    state = {
        "__dict__": point,
        "__pydantic_extra__": None,
        "__pydantic_fields_set__": set(point),
        "__pydantic_private__": None,
    }
    pickled = pickle.dumps(state, PROTOCOL)
    instance = pickle.GLOBAL + f"{MODULE}\n{CLASS}\n".encode() + pickle.EMPTY_TUPLE + pickle.NEWOBJ
    # BUILD takes the place of STOP, so the last frame keeps its length.
    return pickled[:2] + instance + pickled[2:-1] + pickle.BUILD + pickle.STOP


def key(point_id: str) -> str:
    """Return the primary key under which Qdrant files a point."""
    return base64.b64encode(pickle.dumps(point_id, PROTOCOL)).decode()


POINT = Codec(decode, encode)
