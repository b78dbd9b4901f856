"""The remedies, each with its replay and its command."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from ctxmode.agents import hosts
from ctxmode.agents.bill import replays
from ctxmode.agents.bill.steps import Step
from ctxmode.agents.slicing import AgentSettings
from ctxmode.settings.files import Settings

_AUDITED_HOSTS = ("claude-code", "codex")
_HISTORY_HOSTS = [host for host in ("claude-code", "codex", "pi") if host in hosts.NAMES]


class Advice(Struct):
    """What a remedy would have saved on one host, taken alone."""

    name: str
    host: str
    usd: float
    title: str
    command: str
    caveat: str


class Remedy(Struct):
    """Something that a user can change."""

    name: str
    title: str
    caveat: str
    commands: dict[str, str]
    """For each host that it is open to."""
    replay: Callable[[list[Step]], float]

    def advise(self, host: str, usd: float) -> Advice:
        command = self.commands[host]
        return Advice(self.name, host, usd, title=self.title, command=command, caveat=self.caveat)


def remedies(settings: Settings) -> list[Remedy]:
    agents = settings.section("agents", AgentSettings)
    return [
        Remedy(
            name="standing_prompt",
            title="Shrink the standing prompt",
            caveat=f"If {replays.AUDITED_SHARE:.0%} of it goes. The audit measures yours.",
            commands={host: f"ctxmode audit {host}" for host in _AUDITED_HOSTS},
            replay=replays.smaller_standing_prompt,
        ),
        Remedy(
            name="history",
            title="Retire old results from the history",
            caveat="Needs an API key. Its effect on task success is unmeasured.",
            commands={host: f"ctxmode install {host} --history" for host in _HISTORY_HOSTS},
            replay=replays.agent_mode,
        ),
        Remedy(
            name="slicing",
            title="Slice large outputs",
            caveat="Less whatever the agent reads back.",
            commands={host: f"ctxmode install {host}" for host in hosts.NAMES},
            replay=partial(replays.slicing, threshold=agents.threshold, budget=agents.budget_under(settings)),
        ),
        Remedy(
            name="long_cache",
            title="Keep the cache for an hour",
            caveat="Net of dearer writes.",
            commands={
                "claude-code": "export ENABLE_PROMPT_CACHING_1H=1",
                "pi": "export PI_CACHE_RETENTION=long",
            },
            replay=replays.long_cache,
        ),
        Remedy(
            name="short_cache",
            title="Keep the cache for five minutes",
            caveat="Net of rewrites after pauses.",
            commands={"claude-code": "export FORCE_PROMPT_CACHING_5M=1"},
            replay=replays.short_cache,
        ),
    ]
