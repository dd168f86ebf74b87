//# allFunctionsCalledOnLoad
// Uploads dropped and picked files. A file is represented as `{ path, blob }`.

import { delegateEvent, queryAll, queryOne, showAlert } from "./dom.js";
import { IGNORED_PATH_PATTERN, partitionFiles, serializeWithheld } from "./file_filter.js";
import { requestRegions } from "./requests.js";
import { flushEdits } from "./unsaved_edits.js";

const FILE_INPUT_SELECTOR = "[data-upload] input[type=file]";

/** Whether files are being read or sent. A second upload is ignored meanwhile. */
let isUploading = false;

/** Yield the files under the FileSystemEntry `entry`, except those in ignored directories. */
async function* walkEntry(entry) {
  if (entry.isFile) {
    const blob = await new Promise((resolve, reject) => entry.file(resolve, reject));
    yield { path: entry.fullPath.slice(1), blob };
    return;
  }
  if (IGNORED_PATH_PATTERN.test(entry.name)) return;
  const reader = entry.createReader();
  while (true) {
    const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!children.length) return;
    for (const child of children) yield* walkEntry(child);
  }
}

/** Yield the files of dropped `items`, each a File or a FileSystemEntry. */
async function* walkDroppedItems(items) {
  for (const item of items) {
    if (item instanceof File) yield { path: item.name, blob: item };
    else yield* walkEntry(item);
  }
}

/** Return a predicate for the paths that `form` sends whatever they contain: new versions of the project's files. */
function createForcedPredicate(form, fieldName) {
  if (fieldName === "workflow") return () => true;
  const projectPaths = JSON.parse(form.dataset.projectPaths ?? "[]");
  const endsWithPath = (path, suffix) => `/${path}`.normalize().endsWith(`/${suffix}`.normalize());
  return (path) => projectPaths.some((projectPath) => endsWithPath(projectPath, path) || endsWithPath(path, projectPath));
}

/** Filter `files` and post them with `form` under `fieldName`. Show an alert if they cannot be read or exceed a limit. */
async function uploadFiles(form, fieldName, files) {
  if (isUploading) return;
  isUploading = true;
  const body = new FormData(form);
  for (const input of queryAll("input[type=file]", form)) body.delete(input.name);
  try {
    if (!(await flushEdits())) return;
    const { accepted, withheld } = await partitionFiles(files, createForcedPredicate(form, fieldName));
    for (const { path, blob } of accepted) body.append(fieldName, blob, path);
    body.append("withheld", serializeWithheld(withheld));
    body.append("field", fieldName);
    await requestRegions("POST", form.action, [], { body });
  } catch (error) {
    showAlert(error.message);
  } finally {
    isUploading = false;
  }
}

async function uploadPickedFiles(input) {
  const files = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, blob: file }));
  if (files.length) await uploadFiles(input.form, input.name, files);
  input.value = "";
}

/** Return the form that accepts the drag `event`, or null if the page has none or the drag has no files. */
function findDropForm(event) {
  return event.dataTransfer.types.includes("Files") ? queryOne("[data-drop-target]") : null;
}

function toggleDropIndicator(isVisible) {
  document.documentElement.classList.toggle("drag-over", isVisible);
}

delegateEvent("change", FILE_INPUT_SELECTOR, uploadPickedFiles);
// Enter in a text field would submit the form without files, so it moves on to the first file chooser.
delegateEvent("keydown", "[data-upload] input[type=text]", (input, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  queryOne("input[type=file]", input.form).focus();
});
// On a slow connection, the user can pick files before this script has loaded.
for (const input of queryAll(FILE_INPUT_SELECTOR)) uploadPickedFiles(input);

document.addEventListener("dragover", (event) => {
  if (!findDropForm(event)) return;
  toggleDropIndicator(true);
  event.preventDefault();
});

document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) toggleDropIndicator(false);
});

document.addEventListener("drop", (event) => {
  const form = findDropForm(event);
  if (!form) return;
  event.preventDefault();
  toggleDropIndicator(false);
  // Read the items synchronously: the browser invalidates them when this handler returns.
  const items = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  uploadFiles(form, "files", walkDroppedItems(items));
});
