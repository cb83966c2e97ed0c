"""Keys that take one of several forms report a mistake once, under the key's own path."""

import pytest

from fleetup.spec.parse import parse
from fleetup.spec.stack import StackSpec

WHERE = "fleetup:releases.app.credentials"


class Output:
    def apply(self): ...

    def is_secret(self): ...


def with_credentials(credentials):
    return parse(
        StackSpec, {"releases": {"app": {"chart": "oci://host/app", "version": "1", "credentials": credentials}}}
    )


@pytest.mark.parametrize(
    ("credentials", "where", "message"),
    [
        ("gogle", WHERE, "must be `google`, or a map"),
        ([1], WHERE, "must be `google`, or a map"),
        ({"username": "me"}, WHERE, "needs one of `password` and `passwordEnv`"),
        ({"username": "me", "pasword": "x"}, f"{WHERE}.pasword", 'did you mean "password"?'),
        ({"username": 1, "password": "x"}, f"{WHERE}.username", "must be text"),
        ({"username": "me", "password": Output()}, f"{WHERE}.password", "use `passwordEnv`"),
    ],
)
def test_wrong_credentials(credentials, where, message):
    [problem] = with_credentials(credentials).problems
    assert problem.where == where
    assert message in problem.message


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("credentials", ["google", {"username": "me", "passwordEnv": "SECRET"}])
def test_credentials_are_dumped_as_written(credentials):
    release = with_credentials(credentials).spec.releases["app"]
    assert release.model_dump(by_alias=True, exclude_defaults=True)["credentials"] == credentials


def test_an_output_for_a_google_account_is_called_one():
    identity = {"namespace": "shop", "googleAccount": Output()}
    [problem] = parse(StackSpec, {"identities": {"app": identity}}).problems
    assert "cannot be an Output" in problem.message
