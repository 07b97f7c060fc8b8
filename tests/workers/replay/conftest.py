from tests.support.replays import players_in_threads  # noqa: F401
from tests.support.screening import shop  # noqa: F401
