"""The options that ``explore`` adds to those of ``run``."""

from ..options import values
from ..options.declarations import Declaration

EXPLORE_DECLARED = {
    "port": Declaration(values.whole(0, 65535), "N", "The port on 127.0.0.1. Default: a free one."),
    "no_browser": Declaration(values.switch, None, "Print the address, but do not open it."),
}
