"""The dashboard's pages. Each is rendered on the server, from the models that the JSON API returns.

`pages.py` and `downloads.py` have the routes. `rendering.py` fills the templates in `../templates`, with the
labels and filters of `wording.py`. The other files work out what is drawn, so that a template does no
arithmetic.
"""

from warden.web.dashboard.pages import routes
from warden.web.dashboard.rendering import with_missing_page

__all__ = ["routes", "with_missing_page"]
