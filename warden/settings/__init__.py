"""The settings in warden.yaml, as pydantic models with a module for each section.

`loading.py` joins the sections, and merges the file with the environment and the flags. A setting refers to a
secret and never holds one. `warden.assembly` builds the running objects from these.
"""

from warden.settings.loading import Settings, home, load_settings

__all__ = ["Settings", "home", "load_settings"]
