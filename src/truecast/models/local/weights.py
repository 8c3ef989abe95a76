"""Resolves a model's name to a local GGUF file.

A file enters the cache by an atomic rename, so every cached file is complete. It is built under a lock, in a
staging directory that the next process reuses after an interruption. A cache hit uses no network.
"""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from truecast.core.errors import ProviderError
from truecast.core.extras import import_extra

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?::(?P<selector>.+))?")
_PREFERRED_QUANTIZATIONS = ("q4_k_m", "q4_k", "q4_0", "q8_0")


def resolve_weights(source: str) -> Path:
    """Return the GGUF file for a path, or a hub repository with an optional `:file` or `:quantization`."""
    path = Path(source).expanduser()
    if path.is_file():
        return path.resolve()
    if path.is_dir():
        if gguf_names := [file.name for file in path.glob("*.gguf")]:
            return path.resolve() / _select_gguf(gguf_names, None)
        file_versions = sorted((str(file.resolve()), file.stat().st_mtime_ns) for file in path.glob("model*"))
        name = hashlib.sha256(repr(file_versions).encode()).hexdigest()[:16]
    elif _HUB_NAME.fullmatch(source) and not source.partition(":")[0].endswith(".gguf"):
        name = re.sub(r"[^\w.-]", "--", source)
    else:
        raise ProviderError(f"{source} is not a file, a directory or a hub repository (owner/name)", "setup")
    target = _get_cache_directory() / f"{name}.gguf"
    if not target.exists():
        try:
            _build_cached_file(path if path.is_dir() else source, target)
        except ProviderError:
            raise
        except Exception as error:  # The hub client, the disk and a corrupt download share no error class.
            cause = " ".join(str(error).split())
            raise ProviderError(f"cannot get {source}: {type(error).__name__}: {cause}", "setup") from error
    return target


def _get_cache_directory() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "truecast"
    return Path(os.environ.get("TRUECAST_MODELS") or default).expanduser().resolve()


def _build_cached_file(source: Path | str, target: Path) -> None:
    filelock = import_extra("filelock", "local")
    import_extra("gguf", "local")
    from truecast.models.local.convert import check_checkpoint, convert_checkpoint

    target.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(target.with_suffix(".lock"))
    try:
        acquired_lock = lock.acquire(timeout=0)
    except filelock.Timeout:
        _print_status(f"waiting for another process to fetch {source}")
        acquired_lock = lock.acquire()
    with acquired_lock:
        if target.exists():
            return
        staging_directory = target.with_suffix(".partial")
        model_path = source if isinstance(source, Path) else _download_model(source, staging_directory)
        if model_path.is_dir():
            check_checkpoint(model_path)
            _print_status(f"converting {source} for llama.cpp, once, into {target}")
            staging_directory.mkdir(exist_ok=True)
            convert_checkpoint(model_path, staging_directory / target.name)
            model_path = staging_directory / target.name
        model_path.replace(target)
        shutil.rmtree(staging_directory)


def _download_model(source: str, staging_directory: Path) -> Path:
    """Return a GGUF file in `staging_directory`, or `staging_directory` if it has safetensors."""
    hub = import_extra("huggingface_hub", "local")
    from truecast.models.local.convert import METADATA_FILES, check_checkpoint

    repo, _, selector = source.partition(":")
    sizes = {entry.path: getattr(entry, "size", 0) for entry in hub.list_repo_tree(repo, recursive=True)}
    gguf_names = [name for name in sizes if name.endswith(".gguf")]
    if gguf_names or selector:
        weight_files, metadata_files = [_select_gguf(gguf_names, selector)], []
    else:
        weight_files = [name for name in sizes if re.fullmatch(r"model[-\dof]*\.safetensors", name)]
        metadata_files = [name for name in METADATA_FILES if name in sizes]
        if not weight_files:
            raise ProviderError(f"{repo} contains no GGUF or safetensors weights", "setup")
        for name in metadata_files:
            hub.hf_hub_download(repo, name, local_dir=staging_directory)
        check_checkpoint(staging_directory)
    gigabytes = sum(sizes[name] for name in weight_files) / 1e9
    _print_status(f"downloading {repo} from the Hugging Face hub, once: {gigabytes:.2f} GB")
    for name in weight_files:
        hub.hf_hub_download(repo, name, local_dir=staging_directory)
    return staging_directory / weight_files[0] if gguf_names else staging_directory


def _select_gguf(files: Iterable[str], selector: str | None) -> str:
    """Return the one GGUF file that `selector` names, or else a 4-bit one."""
    names = sorted(name for name in files if not re.search(r"mmproj|-\d+-of-\d+\.gguf", name))
    for suffix in [selector] if selector else [*_PREFERRED_QUANTIZATIONS, ""]:
        matches = [name for name in names if name.lower().removesuffix(".gguf").endswith(suffix.lower())]
        if suffix in names or len(matches) == 1:
            return suffix if suffix in names else matches[0]
    raise ProviderError(
        f"specify one single-part GGUF file; available: {', '.join(names) or 'none'}", "setup"
    )


def _print_status(message: str) -> None:
    print(f"truecast: {message}", file=sys.stderr, flush=True)
