"""The inside of the interpreter component. Nothing here can be imported outside it."""

import sys

from . import compression

# Only the archive is left, so that the search for a missing module lists no folder.
del sys.path[1:]
compression.install()
