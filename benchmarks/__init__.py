"""Speed targets, measured by `make bench`."""


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"
