"""Names that are probably meant to be the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

LENGTHS = range(4, 60)


class Spellings:
    """Known names, found again by a slip of the pen. Each is indexed once, so many can be asked about."""

    def __init__(self, names: Iterable[str]) -> None:
        self.index: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            for key in _keys(name):
                self.index[key].append(name)

    def meant_by(self, name: str) -> Iterator[str]:
        candidates = dict.fromkeys(known for key in _keys(name) for known in self.index.get(key, ())[:20])
        return (known for known in candidates if known != name and _is_slip(_plain(name), _plain(known)))


def _plain(name: str) -> str:
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")


def _keys(name: str) -> list[str]:
    plain = _plain(name)
    return [plain, *(plain[:n] + plain[n + 1 :] for n in range(len(plain)) if len(plain) in LENGTHS)]


def _is_slip(one: str, other: str) -> bool:
    """One letter more, less, other or swapped. Not as in item and items, approved and approver, or step1 and step2."""
    if one == other:
        return True
    short, long = sorted((one, other), key=len)
    at = next((n for n, pair in enumerate(zip(short, long, strict=False)) if pair[0] != pair[1]), len(short))
    if len(long) < 5 or any(letter.isdigit() for letter in short[at : at + 1] + long[at]):
        return False
    if len(short) < len(long):
        return short[at:] == long[at + 1 :] and at > 0 and not (at == len(short) and long[at] in "sdr")
    is_swap = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return is_swap or (short[at + 1 :] == long[at + 1 :] and len(long) > 5 and 0 < at < len(long) - 1)
