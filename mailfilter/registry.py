"""Finding plugins, and building the parts that config names."""

import contextlib
import importlib.metadata
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self, get_args

import msgspec
import pluggy

from mailfilter.api import hooks
from mailfilter.api.errors import ConfigError, cause
from mailfilter.api.roles import Extractor
from mailfilter.builtin import catalog
from mailfilter.code_digest import Code, own_code, plugin_code
from mailfilter.config import names_a_file
from mailfilter.config.ensemble import EnsembleConfig, Part, PluginsConfig

Role = Literal["check", "extractor", "selector", "classifier", "combiner"]
ROLES: tuple[Role, ...] = get_args(Role)
Factory = Callable[..., Any]
BUILT_IN = "built-in"

_LIBRARIES = (
    *("mailfilter", "numpy", "scipy", "scikit-learn", "PyStemmer"),
    *("fast-mail-parser", "selectolax", "tinycss2", "beautifulsoup4", "webencodings"),
)


def split(part: Part) -> tuple[str, dict[str, Any]]:
    """A configured part's name and options."""
    if isinstance(part, str):
        return part, {}
    return str(part.get("name", "")), {key: value for key, value in part.items() if key != "name"}


def label(part: Part) -> str:
    """A name that tells apart the same part with different options."""
    name, options = split(part)
    settings = ", ".join(f"{key}={json.dumps(value, default=str)}" for key, value in sorted(options.items()))
    return f"{name}({settings})" if options else name


@dataclass(frozen=True)
class Offer:
    plugin: str
    factories: Mapping[str, Factory]
    code: Code


@dataclass(frozen=True)
class Registry:
    offers: dict[Role, dict[str, Offer]]
    former: "Registry | None" = None
    """These parts and those that reloads have removed, for a live model that cannot vote without them."""

    @classmethod
    def load(cls, config: PluginsConfig) -> Self:
        """Collect the built-in, installed and dropped-in plugins. Raises ConfigError naming a bad one."""
        manager = pluggy.PluginManager("mailfilter")
        manager.add_hookspecs(hooks)
        offers: dict[Role, dict[str, Offer]] = {role: {} for role in ROLES}
        for name, importer in _plugins(config.folder):
            try:
                _collect(manager, name, importer(), offers)
            except (Exception, SystemExit) as error:
                raise ConfigError(f"plugin {name}: {cause(error)}") from error
        return cls(offers)

    def succeeding(self, old: "Registry") -> "Registry":
        """This registry, as the one that a reload puts in the place of `old`."""
        known = (old.former or old).offers
        return Registry(self.offers, Registry({role: known[role] | self.offers[role] for role in ROLES}))

    def factory(self, role: Role, name: str) -> Factory:
        if name not in self.offers[role]:
            raise ConfigError(
                f"no {role} is named {name!r}; there are: {', '.join(sorted(self.offers[role]))}"
            )
        return self.offers[role][name].factories[name]

    @property
    def has_plugins(self) -> bool:
        return any(offer.plugin != BUILT_IN for offers in self.offers.values() for offer in offers.values())

    def is_built_in(self, role: Role, part: Part) -> bool:
        offer = self.offers[role].get(split(part)[0])
        return offer is None or offer.plugin == BUILT_IN

    def needs_plugins(self, config: EnsembleConfig) -> bool:
        """Whether scoring with this ensemble runs any code but our own. A selector runs only in training."""
        return not all(role == "selector" or self.is_built_in(role, part) for _, role, part in _parts(config))

    def build(self, role: Role, part: Part, **supplied: Any) -> Any:
        """A fresh instance of a configured part. `supplied` are arguments that do not come from config."""
        name, options = split(part)
        factory = self.factory(role, name)
        try:
            return factory(**_checked(factory, options), **supplied)
        except Exception as error:
            raise ConfigError(f"{role} {name}: {cause(error)}") from error

    def extractors(self, config: EnsembleConfig) -> dict[str, Extractor]:
        return {name: self.build("extractor", part) for name, part in extractor_parts(config).items()}

    def check(self, config: EnsembleConfig) -> None:
        """Build every configured part, so that a bad name or option fails at start."""
        for key, role, part in _parts(config):
            try:
                self.build(role, part)
            except ConfigError as error:
                raise ConfigError(f"{error} - at `{key}`") from error
        for name, member in config.all_members().items():
            if not member.extractors and not hasattr(self.build("classifier", member.classifier), "judge"):
                raise ConfigError(f"a member needs an extractor - at `ensemble.members.{name}.extractors`")

    def digest(self, config: EnsembleConfig) -> str:
        """Changes whenever the same examples could give another model: options, code or libraries."""
        digest = blake2b(msgspec.json.encode(config, order="sorted"), digest_size=8)
        digest.update(" ".join(map(importlib.metadata.version, _LIBRARIES)).encode())
        built_in = next(offer for offer in self.offers["combiner"].values() if offer.plugin == BUILT_IN)
        digest.update(built_in.code.digest)  # it weighs and fits even where every part is a plugin's
        for _, role, part in _parts(config):
            name, options = split(part)
            if offer := self.offers[role].get(name):
                digest.update(offer.code.digest)
            digest.update(Code(Path(value) for key, value in options.items() if names_a_file(key)).digest)
        return digest.hexdigest()


def extractor_parts(config: EnsembleConfig) -> dict[str, Part]:
    """Each extractor that some member uses, by label."""
    return {label(part): part for member in config.all_members().values() for part in member.extractors}


def _parts(config: EnsembleConfig) -> Iterator[tuple[str, Role, Part]]:
    yield "ensemble.combiner", "combiner", config.combiner
    for part in config.extra_extractors:
        yield "ensemble.extra_extractors", "extractor", part
    for table, members in (("members", config.members), ("extra_members", config.extra_members)):
        for name, member in members.items():
            key = f"ensemble.{table}.{name}"
            for part in member.extractors:
                yield f"{key}.extractors", "extractor", part
            yield f"{key}.selector", "selector", member.selector
            yield f"{key}.classifier", "classifier", member.classifier


def _checked(factory: Factory, options: dict[str, Any]) -> dict[str, Any]:
    """Refuse options that the factory does not take, or that have another type than it declares."""
    if not options:
        return options
    try:
        parameters = inspect.signature(factory, eval_str=True).parameters
    except NameError:  # an annotation that only a type checker can resolve
        parameters = inspect.signature(factory).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    checked = dict(options)
    for key, value in options.items():
        if key in parameters:
            kind = parameters[key].annotation
            try:
                # A plugin may declare no type, or one that config cannot express.
                if kind is not inspect.Parameter.empty and not isinstance(kind, str):
                    with contextlib.suppress(TypeError):
                        checked[key] = msgspec.convert(value, kind)
            except msgspec.ValidationError as error:
                raise ConfigError(f"option {key}: {error}") from error
        elif not open_ended:
            raise ConfigError(f"no option is named {key!r}; there are: {', '.join(parameters) or 'none'}")
    return checked


def _plugins(folder: Path | None) -> Iterator[tuple[str, Callable[[], object]]]:
    yield BUILT_IN, lambda: catalog
    for entry in importlib.metadata.entry_points(group="mailfilter"):
        yield entry.name, entry.load
    if folder is None:
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise ConfigError(f"cannot read {folder}: {error.strerror} - at `plugins.folder`") from error
    for path in paths:
        if path.suffix.lower() == ".py" and not path.name.startswith((".", "_")):
            yield path.name, lambda path=path: _import_file(path)  # type: ignore[misc]


def _import_file(path: Path) -> ModuleType:
    # Compiled afresh: cached bytecode could hide an edit from a reload.
    module = ModuleType(f"mailfilter_plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _collect(
    manager: pluggy.PluginManager, name: str, plugin: object, offers: dict[Role, dict[str, Offer]]
) -> None:
    manager.register(plugin, name)
    manager.check_pending()
    for attribute in dir(plugin):
        unmarked = attribute.startswith("mailfilter_") and not manager.parse_hookimpl_opts(plugin, attribute)
        if unmarked and inspect.isroutine(getattr(plugin, attribute)):
            raise ConfigError(f"{attribute} lacks @hookimpl")
    code = own_code() if plugin is catalog else plugin_code(plugin)
    for role in ROLES:
        for factories in getattr(manager.hook, f"mailfilter_{role}s")():
            if not isinstance(factories, Mapping):
                raise ConfigError(f"mailfilter_{role}s must return a dict of name: factory")
            for part in factories:
                if part in offers[role]:
                    raise ConfigError(f"the {role} name {part!r} is taken by {offers[role][part].plugin}")
                offers[role][part] = Offer(name, factories, code)
    manager.unregister(plugin)
