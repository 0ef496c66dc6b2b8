"""What real hosts guarantee, as data, so that their users need not promise it."""

from codemotion.hosts.loading import Host, host_names, load_host, spelled_macros

__all__ = ["Host", "host_names", "load_host", "spelled_macros"]
