"""The calls of `Client` that lead a series of tests."""

import os
import secrets
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import BadZipFile, ZipFile

from boltwatch.acquisition.files.atomic import drafts_folder
from boltwatch.rest.connection import Connection
from boltwatch.rest.errors import ServiceUnavailableError
from boltwatch.rest.shared_replies import Campaign, Outline, Prompt


class CampaignCalls:
    _service: Connection

    def outline_campaign(self, rig: str, plan: str) -> Outline:
        """Check the TOML text `plan` against `rig`, and return what it comes to."""
        route = ("rigs", rig, "campaigns", "outline")
        return self._service.ask(Outline, "POST", *route, json={"plan": plan})

    def begin_campaign(self, rig: str, plan: str, name: str = "campaign") -> Campaign:
        """Stop `rig` and keep it for the TOML text `plan`, under `name`. Nothing starts yet."""
        return self._ask_campaign("POST", rig, json={"plan": plan, "name": name})

    def campaigns(self, rig: str) -> list[Campaign]:
        """Return the campaigns of `rig`, newest first."""
        return list(self._service.items(Campaign, "rigs", rig, "campaigns"))

    def campaign(self, rig: str, campaign: Campaign | int) -> Campaign:
        """Return how far `campaign` (or its id) on `rig` has come."""
        return self._ask_campaign("GET", rig, _id_of(campaign))

    def go_on(
        self, rig: str, campaign: Campaign | int, prompt: Prompt, *, unattended: bool = False
    ) -> Campaign:
        """Start the next tests of `campaign`: the joint is as `prompt` says, and `rig` is clear.

        A prompt can be answered once, and not after a stop. Give `unattended` unless a person has
        just said so: only a simulated rig then starts.
        """
        word = {"prompt": prompt.id, "unattended": unattended}
        return self._ask_campaign("POST", rig, _id_of(campaign), "go", json=word)

    def skip_step(self, rig: str, campaign: Campaign | int, prompt: Prompt) -> Campaign:
        """Do without the rest of the step at which `campaign` on `rig` shows `prompt`."""
        return self._ask_campaign("POST", rig, _id_of(campaign), "skip", json={"prompt": prompt.id})

    def abandon_campaign(self, rig: str, campaign: Campaign | int) -> Campaign:
        """End `campaign` early, and leave `rig` stopped. Its records are kept."""
        return self._ask_campaign("POST", rig, _id_of(campaign), "abandon")

    def delete_campaign(self, rig: str, campaign: Campaign | int) -> None:
        """Delete the records of a `campaign` of `rig` that has ended."""
        self._service.call("DELETE", "rigs", rig, "campaigns", _id_of(campaign))

    def fetch_campaign(
        self, rig: str, campaign: Campaign | int, parent: str | os.PathLike[str] = "."
    ) -> Path:
        """Write the records and manifests of `campaign` on `rig` to a folder in `parent`.

        Returns
        -------
        Path
            The folder, named after the campaign and the time at which it began. It appears whole
            or not at all, and one that is already there only gets the files that it lacks.
        """
        Path(parent).mkdir(parents=True, exist_ok=True)
        draft = Path(parent, f".{secrets.token_hex(6)}")
        with TemporaryFile(dir=parent) as file, drafts_folder(draft):
            self._service.download(file, "rigs", rig, "campaigns", _id_of(campaign), "archive")
            try:
                with ZipFile(file) as archive:
                    archive.extractall(draft)
            except BadZipFile as error:
                raise ServiceUnavailableError(f"the download is damaged: {error}") from error
            [unpacked] = draft.iterdir()
            folder = Path(parent) / unpacked.name
            if not folder.exists():
                return unpacked.rename(folder)
            for source in [path for path in unpacked.rglob("*") if path.is_file()]:
                if not (target := folder / source.relative_to(unpacked)).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    source.rename(target)
            return folder

    def _ask_campaign(self, method: str, rig: str, *path: str | int, **options: Any) -> Campaign:
        return self._service.ask(Campaign, method, "rigs", rig, "campaigns", *path, **options)


def _id_of(campaign: Campaign | int) -> int:
    return campaign.id if isinstance(campaign, Campaign) else campaign
