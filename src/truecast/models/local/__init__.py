"""The embedded model: llama.cpp in this process, with no key and no open port."""

from truecast.models.local.model import Local

__all__ = ["Local"]
