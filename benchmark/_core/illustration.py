"""One input made fit to look at."""

from pydantic import ConfigDict

from .spec import Spec


class Illustration(Spec):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    pictures: tuple[bytes, ...] = ()
    """PNG files: the input, then its map if there is one, each with the region outlined."""
