//# allFunctionsCalledOnLoad
// Extracts zips and applies the server's skip rules and limits, so files that may hold secrets are never sent.
// A file is represented as `{ path, blob }`.

import { queryOne } from "./dom.js";

const fileFilter = JSON.parse(queryOne("meta[name=daglens-file-filter]").content);
const MAX_TOTAL_BYTES = fileFilter.bytes;
const MAX_FILES = fileFilter.files;
const MAX_UNZIPPED_BYTES = 20 * MAX_TOTAL_BYTES;
const MAX_WITHHELD_PATHS = 500;
export const IGNORED_PATH_PATTERN = new RegExp(fileFilter.ignored);
/** A rule skips a file that matches `pathPattern`, unless the rule has a `keepPattern` and the content matches it. */
const SKIP_RULES = fileFilter.rules.map(([pathPattern, , keepPattern], index) => ({
  index,
  pathPattern: new RegExp(pathPattern, "i"),
  keepPattern: keepPattern ? new RegExp(keepPattern, "im") : null,
}));
/** The rule that skips Markdown pages without examples. */
const PLAIN_PAGE_RULE = SKIP_RULES.at(-1);
const LIKELY_WORKFLOW_PATTERN = new RegExp(fileFilter.likelyWorkflow, "im");
const ESSENTIAL_PATH_PATTERN = new RegExp(fileFilter.essentialPath, "i");
const IMAGE_PATH_PATTERN = new RegExp(fileFilter.imagePath, "i");

function createLimitError(maximum, unit) {
  return new Error(`This exceeds DAG Lens's limit of ${maximum.toLocaleString("en")} ${unit}.`);
}

const createSizeError = () => createLimitError(MAX_TOTAL_BYTES, "bytes in all files");
const findRulesForPath = (path) => SKIP_RULES.filter((rule) => rule.pathPattern.test(path));

/** Return the path of the zip entry `name`, which is read as Latin-1 unless the zip marks it as UTF-8. */
function decodeEntryName(name) {
  const path = name.replaceAll("\\", "/"); // Some Windows tools write backslashes.
  if (/[^\0-\xff]/.test(path)) return path;
  const bytes = Uint8Array.from(path, (character) => character.charCodeAt(0));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes); // macOS writes UTF-8 without marking it.
  } catch {
    // Windows writes CP437, whose accented letters are control characters in Latin-1.
    if (!/[\x80-\x9f]/.test(path)) return path;
    return path.replace(/[\x80-\xff]/g, (character) => fileFilter.cp437[character.charCodeAt(0) - 0x80]);
  }
}

/** Counts the files and bytes of one upload against the server's limits. */
class UploadBudget {
  byteCount = 0;
  fileCount = 0;

  /** Count `blob` and return true if the upload stays within the limits. Otherwise return false. */
  tryAdd(blob) {
    if (this.byteCount + blob.size > MAX_TOTAL_BYTES || this.fileCount >= MAX_FILES) return false;
    this.byteCount += blob.size;
    this.fileCount++;
    return true;
  }

  /** Count `blob`, and throw an error that names the limit if one is exceeded. */
  add(blob) {
    if (this.tryAdd(blob)) return;
    throw this.fileCount >= MAX_FILES ? createLimitError(MAX_FILES, "files") : createSizeError();
  }
}

/** Return the text of `blob`. Without its NUL bytes and byte order mark, UTF-16 is good enough to search for a key. */
async function readText(blob) {
  return (await blob.text()).replace(/[\0\ufffd]/g, "");
}

/** Return the index of the reason why the file is not sent, or null. Its content is no reason if `isForced`. */
async function findSkipReason({ path, blob, size = blob.size }, isForced) {
  const rules = findRulesForPath(path);
  const pathRule = rules.find((rule) => !rule.keepPattern);
  if (pathRule) return pathRule.index;
  if (size > MAX_TOTAL_BYTES) return fileFilter.reasons.oversized;
  if (isForced || !rules.length) return null;
  const text = await readText(blob);
  return rules.find((rule) => !rule.keepPattern.test(text))?.index ?? null;
}

/**
 * Yield the files in `archive`. One that is skipped by its path or `size` is not decompressed: it has an empty blob, and
 * `extract` returns its content.
 */
async function* extractZip(archive) {
  const { unzipSync } = await import("../vendor/unzip.js");
  const skippedFiles = [];
  const archiveBytes = new Uint8Array(await archive.blob.arrayBuffer());
  let unzippedBytes = 0;
  const shouldExtract = ({ name, originalSize }) => {
    const path = decodeEntryName(name);
    if (path.endsWith("/") || IGNORED_PATH_PATTERN.test(path)) return false;
    if (originalSize > MAX_TOTAL_BYTES || findRulesForPath(path).some((rule) => !rule.keepPattern)) {
      const extract = () => new Blob([unzipSync(archiveBytes, { filter: (entry) => entry.name === name })[name]]);
      skippedFiles.push({ path, blob: new Blob(), size: originalSize, extract });
      return false;
    }
    unzippedBytes += originalSize;
    if (unzippedBytes > MAX_UNZIPPED_BYTES) throw createSizeError();
    return true;
  };
  let dataByName;
  try {
    dataByName = unzipSync(archiveBytes, { filter: shouldExtract });
  } catch (error) {
    if (unzippedBytes > MAX_UNZIPPED_BYTES) throw error;
    throw new Error(`${archive.path} is not a zip that can be opened.`);
  }
  yield* skippedFiles;
  for (const [name, data] of Object.entries(dataByName)) yield { path: decodeEntryName(name), blob: new Blob([data]) };
}

/** Yield `files`, replacing each top-level zip with its content. A zip inside a directory is an ordinary file. */
async function* expandArchives(files) {
  for await (const file of files) {
    if (/^[^/]*\.zip$/i.test(file.path)) yield* extractZip(file);
    else yield file;
  }
}

/** Return `files` as `accepted` files and `withheld` `{ path, reason }` records. Throw if workflows exceed `budget`. */
async function fitIntoBudget(files, budget) {
  const totalBytes = files.reduce((total, { blob }) => total + blob.size, 0);
  const exceedsLimit = totalBytes > MAX_TOTAL_BYTES || files.length > MAX_FILES;
  const accepted = [];
  const optionalFiles = [];
  for (const file of files) {
    const isRequired =
      !exceedsLimit || ESSENTIAL_PATH_PATTERN.test(file.path) || LIKELY_WORKFLOW_PATTERN.test(await readText(file.blob));
    if (isRequired) budget.add(file.blob);
    (isRequired ? accepted : optionalFiles).push(file);
  }
  // A file beside a workflow may be a broken one, so those are sent first, and then the smallest.
  const getDirectory = ({ path }) => path.slice(0, path.lastIndexOf("/") + 1);
  const workflowDirectories = new Set(accepted.map(getDirectory));
  const getRank = (file) => file.blob.size + (workflowDirectories.has(getDirectory(file)) ? 0 : MAX_TOTAL_BYTES);
  const withheld = [];
  for (const file of optionalFiles.sort((first, second) => getRank(first) - getRank(second))) {
    if (budget.tryAdd(file.blob)) accepted.push(file);
    else withheld.push({ path: file.path, reason: fileFilter.reasons.unrelated });
  }
  return { accepted, withheld };
}

/** Return those of `files` that fit into `budget` and that `pages` name, as an image or in a line that includes a file. */
async function selectReferencedFiles(files, pages, budget) {
  if (!pages.length) return [];
  const texts = await Promise.all(pages.map(({ blob }) => blob.text()));
  const allText = texts.join("\n").replaceAll("\0", "");
  const includeText = allText.match(/-8<-+[ \t]*(["'].*|\r?\n(.*\S.*\r?\n){1,100}?.*-8<-)|@include:.*/g)?.join("\n") ?? "";
  const referencedFiles = [];
  for (const { path, blob, size = blob.size, extract } of files) {
    const name = path.slice(path.lastIndexOf("/") + 1);
    const text = IMAGE_PATH_PATTERN.test(path) ? allText : includeText;
    const isSiteConfig = includeText && name === "zensical.toml";
    const isReferenced = isSiteConfig || text.includes(name) || text.includes(encodeURI(name));
    if (isReferenced && budget.tryAdd({ size })) referencedFiles.push({ path, blob: extract?.() ?? blob });
  }
  return referencedFiles;
}

/** Split `files` as `fitIntoBudget` does, after the skip rules. `isForced(path)` exempts a file from those on content. */
export async function partitionFiles(files, isForced) {
  const candidates = [];
  const skipped = [];
  const plainPages = [];
  const otherFiles = [];
  for await (const file of expandArchives(files)) {
    if (IGNORED_PATH_PATTERN.test(file.path)) continue;
    const reason = await findSkipReason(file, isForced(file.path));
    if (reason === PLAIN_PAGE_RULE.index) plainPages.push(file);
    else if (reason === fileFilter.reasons.otherFormat) otherFiles.push(file);
    else if (reason === null) candidates.push(file);
    else skipped.push({ path: file.path, reason });
  }
  const budget = new UploadBudget();
  const { accepted, withheld } = await fitIntoBudget(candidates, budget);
  // Pages without examples may belong to the same manual as pages with examples. The server decides.
  const hasExamplePage = accepted.some(({ path }) => PLAIN_PAGE_RULE.pathPattern.test(path));
  const includesPlainPages = hasExamplePage && plainPages.every(({ blob }) => budget.tryAdd(blob));
  for (const page of plainPages) {
    if (includesPlainPages) accepted.push(page);
    else skipped.push({ path: page.path, reason: PLAIN_PAGE_RULE.index });
  }
  const pages = accepted.filter(({ path }) => PLAIN_PAGE_RULE.pathPattern.test(path));
  accepted.push(...(await selectReferencedFiles(otherFiles, pages, budget)));
  const acceptedPaths = new Set(accepted.map(({ path }) => path));
  for (const { path } of otherFiles) {
    if (!acceptedPaths.has(path)) skipped.push({ path, reason: fileFilter.reasons.otherFormat });
  }
  return { accepted, withheld: [...skipped, ...withheld] };
}

/** Return the JSON list of `[path, reason index]` pairs that tells the server which files were not sent. */
export function serializeWithheld(withheld) {
  const getRank = ({ reason }) => (reason === fileFilter.reasons.oversized ? -1 : reason);
  const sorted = [...withheld].sort((first, second) => getRank(first) - getRank(second));
  return JSON.stringify(sorted.slice(0, MAX_WITHHELD_PATHS).map(({ path, reason }) => [path, reason]));
}
