"""The settings as the editor follows them."""

from dataclasses import replace

from ctxedit.config import Config, ConfigFile
from ctxedit.errors import CtxeditError


class ForgivingConfigFile(ConfigFile):
    """A mistake in the file does not stop the editor, which shows `problem` instead.

    The last good settings hold meanwhile, or else the defaults. They have no upstreams, so that a
    comparison never goes to a provider that the file may have meant to replace.
    """

    def current(self) -> Config:
        try:
            config, self.problem = super().current(), ""
        except CtxeditError as error:
            self.problem = str(error)
            return replace(self._loaded[1] if self._loaded else Config(), upstreams={})
        return config
