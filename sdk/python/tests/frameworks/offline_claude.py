"""Claude Code with no tool of its own, none of the developer's settings, and no traffic but to its model."""

import os

from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server


def inherited_settings():
    """Name the variables to remove from this process, since Claude Code gets all that it has."""
    return [name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC"))]


def offline_options(home, model_url, tools=(), **options):
    return ClaudeAgentOptions(
        model="scripted",
        tools=[],
        mcp_servers={"shop": create_sdk_mcp_server("shop", tools=list(tools))} if tools else {},
        strict_mcp_config=True,
        setting_sources=[],
        cwd=home,
        env={
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home),
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": "test",
            "NO_PROXY": "127.0.0.1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
        },
        **options,
    )
