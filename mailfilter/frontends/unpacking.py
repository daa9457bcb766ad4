"""Decompressing a message a piece at a time, so that a small request cannot take much memory or time."""

import asyncio
import importlib
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator

from mailfilter.frontends.spool import CHUNK_BYTES, Spool

Codec = Callable[[Iterable[bytes]], Iterator[bytes]]


class PackingError(Exception):
    """The compressed data is damaged or cut short."""


def from_zlib(chunks: Iterable[bytes]) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    try:
        for chunk in chunks:
            while not stream.eof and (piece := stream.decompress(chunk, CHUNK_BYTES)):
                yield piece
                chunk = stream.unconsumed_tail
    except zlib.error as error:
        raise PackingError("bad compressed data") from error
    if not stream.eof:
        raise PackingError("the compressed data is cut short")


def from_zstd(chunks: Iterable[bytes]) -> Iterator[bytes]:
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    stream = zstd.ZstdDecompressor()
    try:
        for chunk in chunks:
            while not stream.eof and (chunk or not stream.needs_input):
                yield stream.decompress(chunk, CHUNK_BYTES)
                chunk = b""
    except zstd.ZstdError as error:
        raise PackingError("bad compressed data") from error
    if not stream.eof:
        raise PackingError("the compressed data is cut short")


async def unpack(codec: Codec, packed: Spool, plain: Spool, limit: int) -> None:
    """Close `packed` afterwards. It stops once `plain` is over `limit`, and lets other connections run."""
    try:
        packed.view()  # raises if it was not kept
        for piece in codec(packed.chunks()):
            plain.write(piece)
            if plain.size > limit:
                return
            await asyncio.sleep(0)
    finally:
        packed.close()
