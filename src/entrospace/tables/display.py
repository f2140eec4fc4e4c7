"""The hook through which a notebook displays a result."""

import pkgutil


class Displayable:
    """Base class that renders as HTML tables. Its renderer is in a higher layer."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(pkgutil.resolve_name("entrospace.reporting.notebook:render_result_html")(self))
