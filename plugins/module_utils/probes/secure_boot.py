"""Whether the kernel wants signed modules, and which of the host's signing keys the firmware trusts."""

from __future__ import absolute_import, division, print_function

import base64
import glob
import os
import re

from .. import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

EFI = "/sys/firmware/efi"
# The keys that DKMS makes by itself: upstream's, then Ubuntu's.
DKMS_KEYS = [
    ("/var/lib/dkms/mok.key", "/var/lib/dkms/mok.pub"),
    ("/var/lib/shim-signed/mok/MOK.priv", "/var/lib/shim-signed/mok/MOK.der"),
]


def enabled(efi=EFI):
    # type: (str) -> bool | str
    if not os.path.isdir(efi):
        return False
    if not files.list_dir(efi + "/efivars"):
        return "unknown"
    switches = glob.glob(efi + "/efivars/SecureBoot-*")
    if not switches:
        return False
    value = files.read_bytes(switches[0])
    if not value:
        return "unknown"
    checks_disabled = any(_is_set(files.read_bytes(path)) for path in glob.glob(efi + "/efivars/MokSBStateRT-*"))
    return _is_set(value) and not checks_disabled


def signing_keys(pairs, efi=EFI):
    # type: (list[tuple[str, str]], str) -> list[dict[str, Any]]
    """For each (key, certificate) that exists, whether the certificate is enrolled."""
    paths = []
    for pattern in ("/mok-variables/MokListRT", "/efivars/MokListRT*", "/efivars/db-*"):
        paths += glob.glob(efi + pattern)
    trusted = [files.read_bytes(path) for path in paths]
    found = []
    for key, certificate in pairs:
        der = read_certificate(certificate)
        if not der or not os.path.exists(key):
            continue
        enrolled = any(der in store for store in trusted if store)  # type: bool | str
        if not enrolled and None in trusted:
            enrolled = "unknown"
        found.append({"key": key, "certificate": certificate, "enrolled": enrolled})
    return found


def read_certificate(path):
    # type: (str) -> bytes | None
    """The certificate in DER form, from a DER or PEM file."""
    data = files.read_bytes(path)
    pem = re.search(b"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\\s]+)-----END", data or b"")
    return base64.b64decode(pem.group(1)) if pem else data


def _is_set(variable):
    # type: (bytes | None) -> bool
    return variable is not None and variable.endswith(b"\x01")
