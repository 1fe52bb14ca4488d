"""A real OpenID provider on loopback: Django OAuth Toolkit, in a process of its own."""

import contextlib
import json
import subprocess
import sys

from tests.servers import ROOT


class Provider:
    def __init__(self, url, folder):
        self.url, self._folder = url, folder
        self.settings = {
            "RATEBOOK_OIDC_ISSUER": url,
            "RATEBOOK_OIDC_CLIENT_ID": "ratebook",
            "RATEBOOK_OIDC_CLIENT_SECRET": "$ecret",
        }

    def set_claims(self, subject, **claims):
        (self._folder / f"{subject}.json").write_text(json.dumps(claims))


@contextlib.contextmanager
def running_provider(folder, site_url):
    """It insists on the client's secret, on PKCE, and on that site's callback."""
    command = [sys.executable, "-m", "tests.provider.server", folder, f"{site_url}/admin/sign-on/done/"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Provider(f"http://localhost:{int(process.stdout.readline())}", folder)
        finally:
            process.kill()
