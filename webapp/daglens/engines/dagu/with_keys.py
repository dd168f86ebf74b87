"""The `with` keys of each executor type, for a profile that rejects unknown ones."""

from daglens.resolver.problems import quote_code

from .action_spec import split_keys
from .automation_actions import AUTOMATION_WITH_KEYS
from .built_in_actions import MAIL_ORGANIZE_KEYS, MAIL_SEARCH_KEYS
from .keys import report_unknown_dagu_key
from .step_context import StepCheckContext

_SSH_KEYS = split_keys("user host ip port key password passphrase strict_host_key known_host_file timeout bastion")
_SQL_KEYS = split_keys(
    """dsn params timeout transaction isolation_level output_format headers null_string max_rows streaming output_file
    import"""
)
#: By executor type, without the keys that an action moves to the step. A type that is not listed is not checked.
WITH_KEYS_BY_EXECUTOR_TYPE: dict[str, tuple[str, ...]] = {
    **AUTOMATION_WITH_KEYS,
    "clickhouse": split_keys(
        "url query file user password database params settings output_format headers timeout tls_skip_verify tls_ca"
    ),
    "decision": split_keys("provider model state questions base_url api_key_name"),
    "http": split_keys(
        """method url timeout headers query form files body silent debug format output json skip_tls_verify connection
        status_exit_codes"""
    ),
    "jq": split_keys("raw input args"),
    "js": split_keys("input input_file format timeout"),
    "mail": (*split_keys("to message attachments in_reply_to"), *MAIL_SEARCH_KEYS, *MAIL_ORGANIZE_KEYS),
    "mcp": split_keys("tool url connection server arguments headers include_raw save_binary"),
    "postgres": (*_SQL_KEYS, "advisory_lock"),
    "router": split_keys("value routes"),
    "sftp": (*_SSH_KEYS, "direction", "source", "destination"),
    "sqlite": (*_SQL_KEYS, "file_lock", "shared_memory"),
    "ssh": (*_SSH_KEYS, "shell", "shell_args"),
    "template": split_keys("data output template_ref"),
}


def check_with_keys(context: StepCheckContext) -> None:
    """Report each key of the step's `with` that its executor type does not have."""
    type_name = context.get("type").text
    known_keys = WITH_KEYS_BY_EXECUTOR_TYPE.get(type_name)
    if known_keys is None:
        return
    block_name = f"`with` for {quote_code(type_name)} in {context.scope.profile.title}"
    for key, value in context.get("with").fields.items():
        if key not in known_keys:
            report_unknown_dagu_key(key, value, context.collector, block_name, known_keys)
