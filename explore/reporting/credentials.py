"""Keeps the passwords and tokens of a team's MLflow store out of every message."""

import logging
import os
import re
from urllib.parse import quote, unquote

SECRET_VARIABLES = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")


def without_credentials(text: object) -> str:
    """A password may hold any character, so the address's own is looked for as it is."""
    address = re.sub(r"^[\w+.-]+://", "", os.environ.get("MLFLOW_TRACKING_URI", ""))
    login = address.rpartition("@")[0]
    whole = [login.partition(":")[2] or login, *(os.environ.get(x, "") for x in SECRET_VARIABLES)]
    values = [x.partition("=")[2] or x for x in re.split("[&;]", address.partition("?")[2])]
    # Libraries quote a secret as typed, decoded or encoded, and cut it where a host might end.
    parts = [part for secret in [*whole, *values] for part in re.split("[/?#@:]", secret)]
    secrets = {*whole, *(part for part in [*values, *parts] if len(part) > 3)}
    secrets |= {form(os.fsencode(x)) for x in secrets for form in (quote, unquote)}
    text = str(text)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(re.escape(secret), "***", text, flags=re.IGNORECASE)
    text = re.sub(r"([?&][^=&\s]+=)[^&\s]+", r"\1***", text)
    return re.sub(r"://[^/\s]*@", "://", text)


def hide_credentials(record: logging.LogRecord) -> bool:
    """A filter for loggers that quote addresses."""
    record.msg, record.args, record.exc_info = without_credentials(record.getMessage()), (), None
    return True
