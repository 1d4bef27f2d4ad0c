"""Makes a project that is installed from one checkout import from another.

overstory puts this folder on PYTHONPATH for what runs in its worktrees. Python
loads the file once it has read its .pth files.
"""

import os
import sys

TO = os.environ.get("OVERSTORY_REDIRECT_TO", "")
FROM = [folder for folder in os.environ.get("OVERSTORY_REDIRECT_FROM", "").split(os.pathsep) if folder]
PREFIXES = {os.path.realpath(prefix) for prefix in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))}


def is_sites(path):
    return "/site-packages/" in path + "/" or "/dist-packages/" in path + "/"


def move(path):
    """Return the counterpart of a source in another checkout, and any other path as it is."""
    if not os.path.isabs(path) or is_sites(path):
        return path
    real = os.path.realpath(path) + "/"
    if any(real.startswith(prefix + "/lib") for prefix in PREFIXES):
        return path  # a Python that is installed in the checkout
    for checkout in FROM:
        each = checkout.endswith("/*")
        folder = checkout[:-1] if each else checkout + "/"
        if not real.startswith(folder):
            continue
        rest = real[len(folder):]
        if each:
            rest = rest.partition("/")[2]
        moved = os.path.normpath(os.path.join(TO, rest))
        return path if rest.startswith(".git/") or moved + "/" == real else moved
    return path


class MovedFinder:
    """The import hook of an editable install, with its answers moved."""

    def __init__(self, finder):
        self.finder = finder

    def __getattr__(self, name):
        return getattr(self.finder, name)

    def find_spec(self, name, path=None, target=None):
        from importlib.util import spec_from_file_location

        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or move(spec.origin) == spec.origin:
            return spec
        origin = move(spec.origin)
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def move_editable_installs():
    sys.path[:] = [move(entry) for entry in sys.path]
    for i, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[i] = MovedFinder(finder)
    # setuptools finds namespace packages through a path hook, which reads these tables.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            packages, namespaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
            for package, folder in packages.items():
                packages[package] = move(folder)
            for folders in namespaces.values():
                folders[:] = [move(folder) for folder in folders]


def copied_from(dist_info):
    """Return the folder of which a distribution is a copy, as after pip install ., or ""."""
    try:
        with open(os.path.join(dist_info, "direct_url.json")) as file:
            text = file.read()
        if '"dir_info"' not in text or '"editable": true' in text or '"editable":true' in text:
            return ""
        import json
        from urllib.parse import unquote, urlparse

        return unquote(urlparse(json.loads(text)["url"]).path)
    except (OSError, IOError, ValueError, KeyError, ImportError):
        return ""


def shadow_copies():
    """Put the worktree's sources before the copies that were made of another checkout's."""
    for sites in [entry for entry in sys.path if is_sites(entry) and os.path.isdir(entry)]:
        for name in os.listdir(sites):
            source = copied_from(os.path.join(sites, name)) if name.endswith(".dist-info") else ""
            moved = move(source)
            if moved != source:
                src = os.path.join(moved, "src")
                sys.path.insert(sys.path.index(sites), src if os.path.isdir(src) else moved)


def load_hidden_sitecustomize():
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if TO:
    move_editable_installs()
    shadow_copies()
load_hidden_sitecustomize()
