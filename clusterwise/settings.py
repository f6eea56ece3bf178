"""Every setting, read from environment variables named `CLUSTERWISE_*`."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from clusterwise.errors import InputError

MIB = 2**20


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


CommaSeparated = BeforeValidator(_split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CLUSTERWISE_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    public_url: HttpUrl | None = None
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local" / "share" / "clusterwise")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    api_key: SecretStr | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    compile_ahead: bool = True

    concurrency: int = Field(2, ge=1, le=256)
    lease_seconds: float = Field(15, ge=1, le=15)
    max_attempts: PositiveInt = 5
    retention_days: PositiveFloat | None = None

    cors_origins: Annotated[list[str], NoDecode, CommaSeparated] = []
    webhook_networks: Annotated[list[IPvAnyNetwork], NoDecode, CommaSeparated] = []
    webhook_retry_seconds: PositiveFloat = 5

    max_upload_bytes: PositiveInt = 512 * MIB
    max_body_bytes: PositiveInt = 32 * MIB
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 5000
    max_json_depth: int = Field(32, ge=8, le=128)
    max_assign_rows: PositiveInt = 10_000
    max_candidates: PositiveInt = 2000
    max_replicates: PositiveInt = 10_000
    max_queued_jobs: PositiveInt = 1000
    max_request_seconds: PositiveFloat = 300
    max_job_seconds: PositiveFloat = 3600
    max_job_memory_bytes: PositiveInt = 4096 * MIB
    max_publishable_per_minute: PositiveInt = 600
    max_publishable_body_bytes: PositiveInt = MIB

    @property
    def embedded(self) -> bool:
        return self.broker_url is None

    def private_folder(self) -> Path:
        folder = self.data_dir.expanduser().resolve()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"CLUSTERWISE_DATA_DIR: {folder} cannot be made: {error.strerror}.") from None
        return folder

    def resolved_database_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.private_folder() / 'clusterwise.db'}"


@cache
def settings() -> Settings:
    try:
        given = Settings()
    except ValidationError as error:
        faults = [f"CLUSTERWISE_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors()]
        raise InputError(" ".join(faults)) from None
    if given.broker_url and not given.database_url:
        raise InputError(
            "With CLUSTERWISE_BROKER_URL, set CLUSTERWISE_DATABASE_URL too: all processes share one."
        )
    return given
