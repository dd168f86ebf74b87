"""The input of a fix rule."""

from collections.abc import Iterator

from daglens.resolver.fixes import Fix
from daglens.resolver.model import Workflow
from daglens.resolver.project import Project

from ..lint.context import LintContext
from .yaml_editor import YamlEditor


class FixContext(LintContext):
    """A `LintContext` with an editor for each file."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._editors_by_file: dict[str, YamlEditor] = {}

    @property
    def all_workflows(self) -> list[Workflow]:
        """The workflows of the engines that list the running rule, including those with errors."""
        return [workflow for workflow in self.project.workflows if workflow.engine in self._engines]

    def get_editor(self, file: str) -> YamlEditor:
        """Return the editor of `file`."""
        if file not in self._editors_by_file:
            self._editors_by_file[file] = YamlEditor(self.project.sources[file])
        return self._editors_by_file[file]

    def iter_files(self) -> Iterator[tuple[str, Workflow]]:
        """Yield each workflow file and base file of `all_workflows` once, with the first workflow that has it."""
        seen_files = set()
        for workflow in self.all_workflows:
            for file in workflow.files:
                if file not in seen_files:
                    seen_files.add(file)
                    yield file, workflow

    def list_edited_lines(self, fix: Fix) -> list[tuple[str, int]]:
        """Return the file and the number of each line on which `fix` replaces more than whitespace."""
        lines = []
        for edit in fix.edits:
            editor = self.get_editor(edit.file)
            replaced_lines = editor.text[edit.start : edit.end].split("\n")
            numbered_lines = enumerate(replaced_lines, editor.get_line_number(edit.start))
            lines += [(edit.file, number) for number, line in numbered_lines if line.strip()]
        return lines
