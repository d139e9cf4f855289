"""Access tokens for Google's APIs."""

import json
import os
import threading
from functools import partial
from pathlib import Path
from typing import Any

from .._model.errors import OptionError, SubmitError, require

_SCOPES = ["https://www.googleapis.com/auth/webmasters"]
_TOKEN_SECONDS = 30
LOGIN = f"gcloud auth application-default login --scopes={_SCOPES[0]},https://www.googleapis.com/auth/cloud-platform"


def _google(module: str) -> Any:
    return require(f"google.{module}", "google", "Search Console")


def _from_key_file(path: Path) -> Any:
    accounts = _google("oauth2.service_account")
    if str(path).lstrip().startswith("{"):
        raise OptionError("--credentials takes the name of a key file, not its content")
    try:
        return accounts.Credentials.from_service_account_info(json.loads(path.read_bytes()), scopes=_SCOPES)
    except OSError as error:
        raise OptionError(f"cannot read the key file of --credentials: {error.strerror}") from None
    except (ValueError, AttributeError, TypeError):  # Its message could quote the key.
        raise OptionError(
            f"{path} is not a service account's JSON key; for other kinds, set GOOGLE_APPLICATION_CREDENTIALS"
        ) from None


class Account:
    """A key file, a google-auth credentials object, or None for application default credentials."""

    def __init__(self, credentials: Any) -> None:
        self._errors = _google("auth.exceptions")
        self._renewing = threading.Lock()
        if isinstance(credentials, str | os.PathLike):
            credentials = _from_key_file(Path(credentials))
        elif credentials is None:
            try:
                credentials, _ = _google("auth").default(scopes=_SCOPES)
            except self._errors.DefaultCredentialsError:
                raise SubmitError(
                    "no usable Google credentials: give --credentials KEY.json,"
                    f' set GOOGLE_APPLICATION_CREDENTIALS to such a file, or run "{LOGIN}"'
                ) from None
        self._credentials = _google("auth.credentials").with_scopes_if_required(credentials, _SCOPES)

    @property
    def name(self) -> str:
        return getattr(self._credentials, "service_account_email", None) or "your account"

    def headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        with self._renewing:
            if not self._credentials.valid:
                self._renew()
            self._credentials.apply(headers)
        return headers

    def _renew(self) -> None:
        try:
            self._credentials.refresh(partial(_google("auth.transport.requests").Request(), timeout=_TOKEN_SECONDS))
        except self._errors.TransportError:
            raise SubmitError("cannot reach Google's token service; check the network") from None
        except self._errors.GoogleAuthError as error:
            said = " ".join(str(error.args[0]).split())[:200]
            raise SubmitError(
                f"Google gave {self.name} no token ({said}). Check that the key is still active and the clock is right."
            ) from None
