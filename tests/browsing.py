"""Chromium, for the tests of pages."""

import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "</script><script>document.title='hacked'</script>"


@contextlib.contextmanager
def chromium_page():
    """In a new profile."""
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        profile = playwright.chromium.launch(executable_path=CHROMIUM).new_context(
            viewport={"width": 1900, "height": 1300}
        )
        profile.set_default_timeout(90_000)
        yield profile.new_page()
