"""The inside of the interpreter component. Nothing here can be imported outside it."""

from . import compression

compression.install()
