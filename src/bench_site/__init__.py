"""The bench-site command: confirmation, progress and history around the collection `bench_site.gpu`."""

from .collection import mount_plugins

mount_plugins()
