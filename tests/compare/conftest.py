import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """No test reads a real key, or runs a command in the checkout."""
    for name in ("TEST", "ANTHROPIC", "OPENAI", "GEMINI"):
        monkeypatch.delenv(f"{name}_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
async def two(chat, run):
    """On the branch `blue`, the favourite colour has changed."""
    await run("branch", "create", "blue")
    await run("edit", "m1", "--text", "My favourite colour is blue.")
    return ["compare", "main", "blue", "--yes"]
