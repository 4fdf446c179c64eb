"""How generated code asks the linking step for the depth of stack that it has to clear.

The section holds a record for each function that wipes: two 32-bit words, the distance from the
record to the function's body, and the bytes below the body's entry that are to be cleared.
"""

import struct

SECTION = "radixlab_depths"
RECORD = struct.Struct("<iI")
# What a record holds until then, and for good if someone else compiles the sources.
UNMEASURED_BYTES = 48 << 10
