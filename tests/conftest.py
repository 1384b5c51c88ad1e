import pytest


@pytest.fixture(scope="session", autouse=True)
def terminal_width():
    """Tables wrap to the terminal, which must not decide a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "100")
        yield
