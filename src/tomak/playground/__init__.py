"""A local web page that shows what tokenizers do to a text, and why. Needs the extra `playground`."""

from tomak._support.pickling import make_public
from tomak.playground._server import create_app, serve

__all__ = ["create_app", "serve"]
make_public(globals())
