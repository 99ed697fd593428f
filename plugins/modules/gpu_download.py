DOCUMENTATION = r"""
module: gpu_download
short_description: Fetch a file once to the controller, verify it, and copy it to a host
description:
  - The file must match O(sha256), or else C(SOURCE.sha256sum) where that is local or comes over HTTPS.
  - With neither, a file that comes over HTTPS has its hash recorded and enforced from then on. Any other is refused.
  - The cache is C($BENCH_SITE_CACHE_DIR/downloads), by default under C(~/.cache/bench-site).
author: The bench-site maintainers
options:
  sources:
    description: URLs, or paths on the controller. The first that exists is used.
    type: list
    elements: str
    required: true
  sha256:
    description: The file's checksum.
    type: str
  variable:
    description: The variable through which users give the checksum, for messages.
    type: str
  dest:
    description: The file's path on the host. Its folder must exist.
    type: str
    required: true
  mode:
    description: The file's permissions on the host.
    type: str
    default: "0600"
attributes:
  check_mode:
    description: Fetches nothing in check mode.
    support: full
"""

EXAMPLES = r"""
- name: Fetch an archive
  bench_site.gpu.gpu_download:
    sources: [https://mirror.example.org/tool.tar.gz]
    dest: /root/tool.tar.gz
"""

RETURN = r"""
sha256:
  description: The verified checksum.
  returned: success, outside check mode
  type: str
"""
