"""Opening one generation of a folder, in whichever format it has."""

from contextlib import suppress

from graphtide.depthlgp.saved import format1
from graphtide.depthlgp.saved.layers import lay, layer_after
from graphtide.depthlgp.saved.names import change_from_bytes, snapshot_from_disk
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.log import Log
from graphtide.depthlgp.state.state import State
from graphtide.storage.arrays import ArrayFile
from graphtide.storage.folder import open_base
from graphtide.storage.layers import Layer, find_layers, next_start, write_layer
from graphtide.storage.manifest import FORMAT, Manifest
from graphtide.storage.tally import read_tally


class Generation:
    """A generation's files, and the state that they have led to so far: at first, the base."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.path = manifest, manifest.generation
        self.outdated = manifest.format < FORMAT  # If so, it can only be read or replaced.
        self.journal_bytes = 0  # Up to the state's version.
        if self.outdated:
            self.state, self.base_bytes = State(format1.read_snapshot(manifest)), 0
        else:
            file = open_base(manifest)
            self.state = State(snapshot_from_disk(manifest.settings, file), file)
            self.base_bytes = file.size
        self.first_version = self.state.version
        self._laid: Log[ArrayFile] = Log()

    def acknowledged(self) -> int:
        """Return a version that the journal must reach."""
        return self.first_version + (0 if self.outdated else read_tally(self.path))

    def open_layers(self) -> None:
        """Take the state as far as layers lead. A writer may merge them meanwhile."""
        while True:
            chain = find_layers(self.path, self.state.version)
            try:
                opened = [(layer, layer.open()) for layer in chain]
                break
            except FileNotFoundError:
                if find_layers(self.path, self.state.version) == chain:
                    raise
        for layer, file in opened:
            self.lay(layer, file)

    def lay(self, layer: Layer, file: ArrayFile) -> None:
        lay(self.state, file, layer.stop)
        self._laid.add(layer.stop, file)
        self.journal_bytes = file.metadata["journal_bytes"]

    def write_layer(self) -> None:
        """Bring the layers up to the state's version. The caller holds the journal's lock."""
        if (start := next_start(self.path, self.first_version)) < self.state.version:
            for file in self._laid.after(start):
                file.verify()  # Damage since its first use would get a fresh checksum.
            values, arrays = layer_after(self.state, start)
            values = {**values, "journal_bytes": self.journal_bytes}
            write_layer(self.path, start, self.state.version, values, arrays)

    def decode(self, content: bytes) -> Change:
        """Return the change in the journal's next row."""
        self.journal_bytes += len(content)
        if self.outdated:
            return format1.read_change(content, int(self.state.history["stamp"][-1]))
        return change_from_bytes(content)

    def verify(self) -> None:
        """Read all arrays again: those in use, and those of the layers written since."""
        if self.outdated:
            format1.read_snapshot(self.manifest)
            return
        for file in self.state.files:
            file.verify()
        seen = {file.metadata["name"] for file in self.state.files[1:]}
        for layer in find_layers(self.path, self.first_version):
            with suppress(FileNotFoundError):
                if (file := layer.open()).metadata["name"] not in seen:
                    file.verify()
