"""The results of encoding, and the templates that arrange them."""

from tomak.encoding.encoding import Encoding as Encoding
