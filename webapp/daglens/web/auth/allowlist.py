"""Which users of the provider may use the server, and the explanation for one who may not."""

from daglens.resolver.problems import quote_code
from daglens.settings import OidcSettings
from daglens.store import UserProfile

from .claims import GOOGLE_ISSUER, get_email_domain


def is_user_allowed(user: UserProfile, settings: OidcSettings) -> bool:
    """Return whether `user` is from the configured issuer and tenants, and passes the domain or group allowlist.

    If tenants are the only allowlist, their members pass and their guests do not.
    """
    if user.issuer != settings.issuer or not _is_tenant_allowed(user, settings):
        return False
    if settings.allows_all:
        return True
    if not (settings.allowed_domains or settings.allowed_groups):
        return bool(settings.allowed_tenants) and not user.is_guest
    has_allowed_group = not set(settings.allowed_groups).isdisjoint(user.groups)
    return has_allowed_group or _get_domain(user) in settings.allowed_domains


def _is_tenant_allowed(user: UserProfile, settings: OidcSettings) -> bool:
    return not settings.allowed_tenants or user.tenant in settings.allowed_tenants


def _get_domain(user: UserProfile) -> str:
    """Return the domain of `user`. For a profile stored without one, use the address's, which Google's cannot prove."""
    if user.domain is not None:
        return user.domain
    return "" if user.issuer == GOOGLE_ISSUER else get_email_domain(user.email)


def format_denial_message(user: UserProfile, settings: OidcSettings) -> str:
    """Return the message for a `user` who is not allowed: the cause, and any setting that would change it."""
    subject = quote_code(user.email or user.name)
    if not _is_tenant_allowed(user, settings):
        cause = f"{subject} is not in a tenant that this server allows."
    elif not (settings.allowed_domains or settings.allowed_groups):
        cause = f"{subject} is a guest of the tenant, and this server allows only its members."
    else:
        if not user.email:
            subject += ", who has no verified e-mail address,"
        cause = f"{subject} is not in a domain or a group that this server allows."
    return " ".join([cause, *list_denial_hints(user, settings), "Contact the server's administrator."])


def list_denial_hints(user: UserProfile, settings: OidcSettings) -> list[str]:
    """Return a hint for each claim that `user` lacks and an allowlist needs. A hint contains no personal data."""
    if not _is_tenant_allowed(user, settings):
        return []
    hints = []
    if settings.allowed_groups and user.has_group_overage:
        hints.append(
            "The provider sent no groups, because the user is in too many (a groups overage, `_claim_names`). "
            "In Entra ID, limit the groups claim to the groups assigned to the application, or use app roles."
        )
    if settings.allowed_domains and not user.domain and get_email_domain(user.email) in settings.allowed_domains:
        hints.append(
            "This is a personal Google account: it has no `hd` claim. Sign in with the organization's account."
        )
    if settings.allowed_domains and user.tenant and not user.email:
        hints.append(
            "Entra ID verifies an address only through the optional claim `xms_edov`. "
            "Add `email` and `xms_edov` to the ID token, or allow the tenant with `DAGLENS_OIDC_ALLOWED_TENANTS` alone."
        )
    return hints
