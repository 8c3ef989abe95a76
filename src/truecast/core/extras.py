"""Optional dependencies, imported when first used."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from truecast.core.errors import ProviderError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise a one-line ProviderError with the command that installs `extra`."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        top_level_package = module.partition(".")[0]
        if find_spec(top_level_package) is not None and find_spec(module) is not None:
            raise
    raise ProviderError(
        f"this needs the '{extra}' extra; install it with: {_build_install_command(extra)}", "setup"
    )


def _build_install_command(extra: str) -> str:
    """The project is not on PyPI, so the command names the path or URL that this installation came from."""
    import json
    from contextlib import suppress
    from importlib.metadata import PackageNotFoundError, distribution
    from urllib.parse import urlsplit

    with suppress(PackageNotFoundError):
        if record := distribution("truecast").read_text("direct_url.json"):
            origin = json.loads(record)
            url = urlsplit(origin["url"])
            host = url.netloc.rpartition("@")[2]  # The user information may contain a password.
            if url.scheme == "ssh" and url.username:
                host = f"{url.username}@{host}"
            if vcs := origin.get("vcs_info"):
                # Some pip versions reject `git+file:///path`, which has no host.
                source = f"git+{url.scheme}://{host or 'localhost'}{url.path}@{vcs['commit_id']}"
            else:
                source = url._replace(netloc=host).geturl()
            return f'pip install "truecast[{extra}] @ {source}"'
    return f'pip install ".[{extra}]" in a clone of truecast'
