"""The installed distributions that a set of imports depends on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata


def resolve_library_versions(packages: Iterable[str]) -> dict[str, str]:
    """Map the distributions of the top-level `packages`, and all they require, to versions.

    An optional requirement counts if entrospace requires it too, as pandas' pyarrow does.
    """
    pending = [name for package in packages for name in _find_providers(package)]
    declared = _read_metadata("entrospace")[1]
    versions: dict[str, str] = {}
    while pending:
        if (name := pending.pop()) not in versions:
            versions[name], required, optional = _read_metadata(name)
            pending += required | (optional & declared)
    return {name: version for name, version in sorted(versions.items()) if version}


def list_packages(distributions: Collection[str]) -> list[str]:
    """List the top-level packages that only `distributions` provide."""
    return [package for package in _map_packages() if _find_providers(package) <= {*distributions}]


@cache
def _find_providers(package: str) -> set[str]:
    return {_normalize_name(provider.name) for provider in _map_packages().get(package, ())}


@cache
def _map_packages() -> dict[str, list[metadata.Distribution]]:
    """Map top-level packages to distributions. `packages_distributions` would stat every file."""
    providers = defaultdict(list)
    for distribution in metadata.distributions():
        listing = distribution.read_text("top_level.txt") or distribution.read_text("RECORD") or ""
        for package in set(re.findall(r"(?m)^\w+(?=/|$|\.(?:py|[\w.-]*so),)", listing)):
            providers[package].append(distribution)
    return providers


@cache
def _read_metadata(name: str) -> tuple[str, set[str], set[str]]:
    """Read a distribution's version ("" if not installed), requirements and optional ones."""
    version, required, optional = "", set[str](), set[str]()
    with suppress(metadata.PackageNotFoundError):
        version = metadata.version(name)
        for requirement in metadata.requires(name) or ():
            is_optional = re.search(r";.*\bextra\b", requirement)
            (optional if is_optional else required).add(_normalize_name(requirement))
    return version, required, optional


def _normalize_name(requirement: str) -> str:
    """Return the distribution's name, normalized as in PEP 503."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
