"""Writing for a user: output appears whole, and replaces only what we wrote and nobody changed.

A `Folder` lists its files' hashes in a record beside them. A lone `File` holds its own hash.
"""

from radixlab.models.output.file import File, seal
from radixlab.models.output.folder import Folder
from radixlab.models.output.swap import replace

__all__ = ["File", "Folder", "replace", "seal"]
