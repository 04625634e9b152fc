"""Credentials for a search server, from the environment: an API key, a password or AWS signing."""

import json
import logging
import os
from base64 import b64encode
from urllib.parse import parse_qsl

from pipeline.utils import optional_dependencies
from pipeline.utils.errors import ClaimgraphError

CREDENTIAL_VARIABLES = (
    "CLAIMGRAPH_ES_API_KEY, CLAIMGRAPH_ES_USER and CLAIMGRAPH_ES_PASSWORD,"
    " or CLAIMGRAPH_ES_AWS_REGION"
)


class Credentials:
    """A constant authorization header, or none. `secrets` has every encoding of the secret."""

    def __init__(self, authorization: str | None = None, *secrets: str) -> None:
        self._headers = {"authorization": authorization} if authorization else {}
        self._secrets = set(secrets)

    def build_headers(self, method: str, url: str, body: bytes | None) -> dict[str, str]:
        """Return the headers that authenticate one request."""
        return self._headers

    def redact_secrets(self, message: str) -> str:
        """Return `message` without secrets, which a server or proxy may echo."""
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            message = message.replace(secret, "***").replace(json.dumps(secret)[1:-1], "***")
        return message


class AwsCredentials(Credentials):
    """Signature Version 4 for Amazon OpenSearch Service, with the AWS SDK's credential chain."""

    def __init__(self, region: str) -> None:
        optional_dependencies.require_extra(
            "aws", ["botocore"], needed_by="CLAIMGRAPH_ES_AWS_REGION"
        )
        from botocore.session import Session

        super().__init__()
        # Its debug messages contain the session token.
        logging.getLogger("botocore.auth").setLevel(logging.INFO)
        self._region, self._session = region, Session()

    def build_headers(self, method: str, url: str, body: bytes | None) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            if not (refreshable_keys := self._session.get_credentials()):
                raise NoCredentialsError
            keys = refreshable_keys.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise ClaimgraphError(
                f"CLAIMGRAPH_ES_AWS_REGION is set, but AWS credentials cannot be loaded: {error}"
            ) from None
        self._secrets.update((keys.secret_key, keys.token))
        # botocore percent-encodes the query as AWS does only if it is passed as `params`.
        base_url, _, query = url.partition("?")
        request = AWSRequest(method, base_url, data=body, params=parse_qsl(query))
        SigV4Auth(keys, "es", self._region).add_auth(request)
        return dict(request.headers)


def load_credentials() -> Credentials:
    if key := "".join(os.environ.get("CLAIMGRAPH_ES_API_KEY", "").split()):  # base64 wraps lines
        if not (key.isascii() and key.isprintable()):
            raise ClaimgraphError("CLAIMGRAPH_ES_API_KEY contains non-ASCII or control characters")
        encoded = b64encode(key.encode()).decode() if ":" in key else key
        return Credentials(f"ApiKey {encoded}", encoded, key.rpartition(":")[2])
    if user := os.environ.get("CLAIMGRAPH_ES_USER"):
        password = os.environ.get("CLAIMGRAPH_ES_PASSWORD", "")
        encoded = b64encode(os.fsencode(f"{user}:{password}")).decode()
        return Credentials(f"Basic {encoded}", encoded, password)
    region = os.environ.get("CLAIMGRAPH_ES_AWS_REGION")
    return AwsCredentials(region) if region else Credentials()
