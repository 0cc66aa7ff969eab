"""What Kubernetes allows as a label's key and value."""

import re

DNS_NAME = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
LABEL_VALUE = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = rf"({DNS_NAME}/)?{LABEL_VALUE}"
LONGEST_KEY = 317


def is_label_key(text: str) -> bool:
    return len(text) <= LONGEST_KEY and re.fullmatch(LABEL_KEY, text) is not None


def is_label_value(text: str) -> bool:
    return not text or re.fullmatch(LABEL_VALUE, text) is not None
