"""Settings of S3-compatible storage."""

from typing import Self

from pydantic import SecretStr, field_validator, model_validator

from shortlist.settings.section import Section

SCHEME = "s3://"
BUCKET_URL = rf"{SCHEME}[\w.-]+(/.*)?"
"""The pattern of a bucket's address. It has no room for keys, so an address can always be shown."""


class S3Settings(Section):
    """The `[s3]` table. What it leaves open is found as by any AWS client: in `AWS_*` variables, files or a role."""

    endpoint: str | None = None
    """Such as `https://storage.example.com`. Default: Amazon's."""
    region: str | None = None
    access_key: SecretStr | None = None
    secret_key: SecretStr | None = None

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and ("@" in endpoint or not endpoint.startswith(("http://", "https://"))):
            raise ValueError("write it as https://HOST[:PORT], with the keys in access_key and secret_key.")
        return endpoint

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.access_key is None) != (self.secret_key is None):
            raise ValueError("access_key and secret_key go together: set both.")
        return self
