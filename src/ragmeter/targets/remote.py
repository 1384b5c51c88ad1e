"""What the targets behind HTTP share."""

from ragmeter.calls.http import HttpClient
from ragmeter.config.root import Config
from ragmeter.records.target import Target


class RemoteTarget(Target):
    """A target that works on another machine, so that scoring here does not slow it down."""

    in_process = False

    def __init__(self, config: Config) -> None:
        self.secrets = config.secrets
        self.client = HttpClient(config.secrets)

    async def close(self) -> None:
        await self.client.close()
