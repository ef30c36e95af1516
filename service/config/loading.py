"""Reads the configuration file, and says by name what is wrong with it."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from boltwatch.service.config.schema import Config
from boltwatch.service.errors import RefusalError, describe_invalid


def load_config(path: Path) -> Config:
    """Relative paths in the file are relative to its folder."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Config.model_validate(document, context={"folder": path.resolve().parent})
    except FileNotFoundError as error:
        raise RefusalError(f"{path} does not exist; `boltwatch init` writes one") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RefusalError(f"{path} is not TOML in UTF-8: {error}") from error
    except RecursionError:
        raise RefusalError(f"{path} is nested too deeply") from None
    except ValidationError as error:
        raise RefusalError(f"{path}: {describe_invalid(error.errors())}") from None
