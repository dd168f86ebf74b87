"""The user's choices that overrule detection: which file is the base file, and which files are workflows."""

from dataclasses import replace

from daglens.engines.classification import BASE_CANDIDATE_REASON, assess_file
from daglens.engines.registry import get_engine
from daglens.inputs.bundle import Bundle
from daglens.inputs.file_filter import decode_source, is_global_base_path
from daglens.inputs.selection import UNUSED_BASE_REASON
from daglens.resolver.evidence import ACCEPTED_SCORE

SKIPPED_BY_USER_REASON = "Marked as not a workflow"


def list_base_candidates(bundle: Bundle) -> list[str]:
    """Return the paths of the skipped files that could be the base file."""
    reasons = (BASE_CANDIDATE_REASON, UNUSED_BASE_REASON)
    return sorted(path for path in bundle.skipped_contents if bundle.skipped.get(path) in reasons)


def choose_base_file(bundle: Bundle, base_path: str | None) -> Bundle:
    """Return `bundle` with `base_path`, which may be a skipped file, as the base file of all workflows.

    A former base file is skipped, unless it is a workflow.
    """
    reasons = {}
    for path in bundle.global_bases:
        if path == base_path or path not in bundle.files:
            continue
        source = decode_source(path, bundle.files[path])
        if is_global_base_path(path):
            reasons[path] = UNUSED_BASE_REASON
        elif not assess_file(source, get_engine(bundle.effective_engine)).content.has_steps:
            reasons[path] = BASE_CANDIDATE_REASON
    return replace(bundle.skip_files(reasons).restore_files([base_path]), base=base_path, bases_by_file={})


def read_as_workflow(bundle: Bundle, path: str) -> Bundle:
    """Return `bundle` with the skipped file `path` read as a workflow, over the base file of its directory."""
    directory = path.rpartition("/")[0]
    bases = [base for other, base in bundle.bases_by_file.items() if other.rpartition("/")[0] == directory]
    bases_by_file = {**bundle.bases_by_file, path: bases[0]} if bases else bundle.bases_by_file
    return replace(bundle.restore_files([path]), bases_by_file=bases_by_file)


def skip_workflow(bundle: Bundle, path: str) -> Bundle:
    """Return `bundle` with the workflow file `path` skipped. A base file that only it inherited from is skipped too."""
    reduced_bundle = bundle.skip_files({path: SKIPPED_BY_USER_REASON})
    unused_bases = set(bundle.global_bases) - set(reduced_bundle.global_bases)
    return reduced_bundle.skip_files(dict.fromkeys(unused_bases, UNUSED_BASE_REASON))


def list_files_read_by(bundle: Bundle, engine_id: str) -> list[str]:
    """Return the files that the bundle's engine skips for their paths, and that the release `engine_id` does not."""
    current_engine, other_engine = get_engine(bundle.effective_engine), get_engine(engine_id)
    return [
        path
        for path, reason in bundle.skipped.items()
        if reason == current_engine.assess_path(path).reason != other_engine.assess_path(path).reason
    ]


def restore_files_read_by(bundle: Bundle, engine_id: str) -> Bundle:
    """Return `bundle` with those of `list_files_read_by` that are workflows for the release `engine_id`."""
    for path in list_files_read_by(bundle, engine_id):
        content = bundle.skipped_contents.get(path)
        if content and assess_file(decode_source(path, content), get_engine(engine_id)).score >= ACCEPTED_SCORE:
            bundle = read_as_workflow(bundle, path)
    return bundle
