"""Reading a user's profile from claims, including the claims particular to Google, Entra ID and AD FS."""

import re
from collections.abc import Mapping
from typing import Any

from daglens.resolver.text_format import escape_controls
from daglens.settings import OidcSettings
from daglens.store import UserProfile
from daglens.store.tokens import compute_fingerprint

Claims = Mapping[str, Any]

GOOGLE_ISSUER = "https://accounts.google.com"
#: The discovery document of Entra ID's `common` and `organizations` endpoints has this in its `issuer`.
TENANT_PLACEHOLDER = "{tenantid}"

_MULTI_TENANT_SEGMENT_PATTERN = re.compile(r"(?<=/)(common|organizations)(?=/v2\.0/?$)")
#: Google issues the addresses in these domains itself, and sends no `hd` claim for them.
_GMAIL_DOMAINS = ("gmail.com", "googlemail.com")
_MAX_NAME_LENGTH = 80
#: The claims that can supply a display name, in order of preference. AD FS sends only `upn` and `unique_name`.
_NAME_CLAIMS = ("name", "preferred_username", "email", "upn", "unique_name", "sub")
#: `xms_edov` is Entra ID's statement that the user's tenant has verified the domain of `email`.
_EMAIL_VERIFICATION_CLAIMS = ("email_verified", "xms_edov")


def derive_issuer_template(issuer_url: str) -> str | None:
    """Return the issuer that Entra ID announces at the multi-tenant `issuer_url`, or None for any other URL."""
    template, match_count = _MULTI_TENANT_SEGMENT_PATTERN.subn(TENANT_PLACEHOLDER, issuer_url)
    return template.removesuffix("/") if match_count else None


def match_issuer(provider_issuer: str, id_claims: Claims) -> str | None:
    """Return the canonical `iss` of `id_claims`, or None unless the provider with `provider_issuer` issues it."""
    expected_issuer = provider_issuer.replace(TENANT_PLACEHOLDER, str(id_claims.get("tid")))
    token_issuer = id_claims.get("iss")
    if token_issuer == GOOGLE_ISSUER.removeprefix("https://"):  # Google uses both forms.
        token_issuer = GOOGLE_ISSUER
    return expected_issuer if token_issuer == expected_issuer else None


def build_profile(settings: OidcSettings, issuer: str, id_claims: Claims, userinfo_claims: Claims) -> UserProfile:
    """Return the profile for both sets of claims, from the canonical `issuer`. `id_claims` take precedence."""
    claims = {**userinfo_claims, **id_claims}
    groups = claims.get(settings.groups_claim) or []
    if not isinstance(groups, list):
        groups = [groups]
    email = _find_verified_email(id_claims, userinfo_claims)
    domain = get_email_domain(email)
    if issuer == GOOGLE_ISSUER and domain and domain not in _GMAIL_DOMAINS:
        # A personal account can have a verified address in any domain. Only an organization's account has `hd`.
        domain = str(id_claims.get("hd") or "").lower()
    return UserProfile(
        id=compute_fingerprint(f"{issuer} {id_claims['sub']}"),
        issuer=settings.issuer,
        name=_choose_display_name(claims),
        email=email,
        groups=[str(group) for group in groups],
        domain=domain,
        tenant=str(id_claims.get("tid") or "").lower(),
        is_guest=_is_guest(id_claims),
        has_group_overage=not groups and _has_group_overage(claims, settings.groups_claim),
    )


def get_email_domain(email: str) -> str:
    """Return the domain of `email` in lowercase, or "" if it has none or it is not ASCII."""
    _, separator, domain = email.rpartition("@")
    return domain.lower() if separator and domain.isascii() else ""


def _choose_display_name(claims: Claims) -> str:
    """Return the first non-blank `_NAME_CLAIMS` value in `claims`, escaped and truncated, or "?"."""
    for claim_name in _NAME_CLAIMS:
        name = " ".join(str(claims.get(claim_name) or "").split())
        if name:
            return escape_controls(name)[:_MAX_NAME_LENGTH]
    return "?"


def _find_verified_email(*claim_sets: Claims) -> str:
    """Return the first `email` that its own claim set marks as verified, or ""."""
    for claims in claim_sets:
        if claims.get("email") and any(_is_true(claims.get(name)) for name in _EMAIL_VERIFICATION_CLAIMS):
            return str(claims["email"])
    return ""


def _is_true(claim_value: object) -> bool:
    return claim_value in (True, "true", "1")


def _is_guest(id_claims: Claims) -> bool:
    """Return whether Entra ID marks the user as a guest (`acct`), or another tenant authenticated them (`idp`)."""
    tenant, identity_provider = id_claims.get("tid"), id_claims.get("idp")
    is_external = bool(tenant and identity_provider) and str(tenant) not in str(identity_provider).split("/")
    return is_external or _is_true(id_claims.get("acct"))


def _has_group_overage(claims: Claims, groups_claim: str) -> bool:
    """Return whether the provider left out `groups_claim` for its size, as Entra ID does past 200 groups."""
    distributed_claims = claims.get("_claim_names")
    is_distributed = isinstance(distributed_claims, dict) and groups_claim in distributed_claims
    return is_distributed or _is_true(claims.get("hasgroups"))
