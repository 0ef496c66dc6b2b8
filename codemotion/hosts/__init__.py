"""What real hosts guarantee, as data, so that their users need not promise it."""

from codemotion.hosts.conventions import CallRule, CodeConventions
from codemotion.hosts.loading import Host, host_names, load_host, spelled_macros

__all__ = ["CallRule", "CodeConventions", "Host", "host_names", "load_host", "spelled_macros"]
