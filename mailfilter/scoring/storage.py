"""The model file: JSON and arrays, never a pickle.

    MAGIC | format, JSON length, CRC-32 of all that follows (little-endian uint32s) | JSON | arrays

The arrays are aligned and memory-mapped, so workers share them. A fitted part that is not linear is stored
among them in skops's format.
"""

import dataclasses
import json
import mmap
import struct
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec
import numpy as np

from mailfilter.api.errors import ConfigError, ModelError, cause
from mailfilter.config.ensemble import EnsembleConfig, Part
from mailfilter.registry import Registry, Role, extractor_parts
from mailfilter.scoring import stand_ins
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.member import Columns, Linear, Member, MessageMember
from mailfilter.scoring.model import Model
from mailfilter.scoring.tables import Table
from mailfilter.scoring.vocabulary import Vocabulary

MAGIC = b"mailfilter model"
FORMAT = 2
_HEAD = struct.Struct("<16sIII")
_ALIGN = 64
_RECORDS = {
    kind.__name__: kind for kind in (Columns, Experience, Linear, Member, MessageMember, Table, Vocabulary)
}
_FACTS = ("version", "trained_at", "digest", "examples", "validation", "threshold", "reject_floor", "tables")
_TRUSTED = ("sklearn.", "scipy.", "numpy.", "mailfilter.builtin.")


def dumps(model: Model) -> bytes:
    arrays = bytearray()

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.extend(bytes(-len(arrays) % _ALIGN))
            place = {"$": "array", "dtype": value.dtype.str, "shape": value.shape, "offset": len(arrays)}
            arrays.extend(value.tobytes())
            return place
        if type(value) in _RECORDS.values():
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            if isinstance(value, MessageMember) and not hasattr(value.classifier, "learn"):
                fields["classifier"] = None  # config rebuilds it
            return {"$": type(value).__name__, **fields}
        import skops.io

        return {"$": "skops", "data": np.frombuffer(skops.io.dumps(value), np.uint8)}

    document = {name: getattr(model, name) for name in _FACTS} | {
        "config": msgspec.to_builtins(model.config),
        "members": model.members,
        "experience": model.experience,
        "combiner": model.combiner if hasattr(model.combiner, "fit") else None,
    }
    text = json.dumps(document, default=encode).encode()
    body = text + bytes(-(_HEAD.size + len(text)) % _ALIGN) + arrays
    return _HEAD.pack(MAGIC, FORMAT, len(text), crc32(body)) + body


def load(path: Path, registry: Registry, missing: list[str] | None = None) -> Model:
    """Raises ModelError if the file is corrupt or needs parts that the registry lacks.

    If `missing` is given, the model does without such parts as far as it can, and the list gets each cause.
    """
    try:
        return _read(_mapped(path), registry, missing)
    except Exception as error:
        raise ModelError(f"cannot load model {path}: {cause(error)}") from error


def is_intact(path: Path) -> bool:
    try:
        _mapped(path).close()
    except (ModelError, ValueError, struct.error):  # an empty file cannot be mapped, nor a short one unpacked
        return False
    return True


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    magic, version, _, checksum = _HEAD.unpack_from(mapped)
    if magic != MAGIC:
        raise ModelError("it is not a model file")
    if version > FORMAT:
        raise ModelError(f"it has format {version}, from a later release")
    if crc32(memoryview(mapped)[_HEAD.size :]) != checksum:
        raise ModelError("it is corrupt")
    mapped.madvise(mmap.MADV_DONTNEED)  # scoring reads only some of the arrays
    return mapped


def _read(mapped: mmap.mmap, registry: Registry, missing: list[str] | None) -> Model:
    end = _HEAD.size + _HEAD.unpack_from(mapped)[2]
    text, arrays = mapped[_HEAD.size : end], end + -end % _ALIGN
    config = msgspec.convert(json.loads(text)["config"], EnsembleConfig)
    members = config.all_members()

    def decode(node: dict[str, Any]) -> Any:
        match node.pop("$", None):
            case None:
                return node
            case "array":
                return np.ndarray(node["shape"], node["dtype"], mapped, arrays + node["offset"])
            case "skops":
                return node["data"].tobytes()
            case kind:
                return _RECORDS[kind](**node)

    def restore(role: Role, part: Part, fitted: bytes | None = None) -> Any:
        try:
            built = registry.build(role, part)
        except ConfigError as error:
            if missing is None:
                raise
            missing.append(str(error))
            return None
        return _load_fitted(fitted, built) if fitted else built

    document = json.loads(text, object_hook=decode)
    for name, member in document["members"].items():
        if not isinstance(member.classifier, Linear):
            classifier = restore("classifier", members[name].classifier, member.classifier)
            document["members"][name] = dataclasses.replace(member, classifier=classifier)
    if (combiner := restore("combiner", config.combiner, document["combiner"])) is None:
        combiner = registry.build("combiner", stand_ins.COMBINER)
    extractors = {
        name: stand_ins.find_nothing if (built := restore("extractor", part)) is None else built
        for name, part in extractor_parts(config).items()
    }
    model = Model(**document | {"config": config, "combiner": combiner, "extractors": extractors})
    return stand_ins.without_lost_members(model) if missing else model


def _load_fitted(data: bytes, unfitted: Any) -> Any:
    """Only types from our own libraries, and from the packages of the configured part, are built."""
    import skops.io

    inner = [value for value in getattr(unfitted, "__dict__", {}).values() if hasattr(value, "fit")]
    packages = {type(part).__module__.partition(".")[0] + "." for part in [unfitted, *inner]}
    trusted = *_TRUSTED, *packages - {"mailfilter.", "builtins."}
    types = skops.io.get_untrusted_types(data=data)
    return skops.io.loads(data, trusted=[name for name in types if name.startswith(trusted)])
