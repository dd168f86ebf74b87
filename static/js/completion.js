// Editor autocompletion of keys, of actions and custom types, and of their inputs.
// It reads indentation instead of parsing, because the text is rarely valid YAML while a key is being typed.

const ENTRY_PATTERN = /^(?<prefix>\s*(?:- +)*)(?<key>[\w$.-]*)(?::\s*(?<value>.*))?$/;

/** Return the position of a map entry, given the `prefix` of spaces and list dashes before its key. */
function buildEntryPosition(lineNumber, prefix) {
  return { lineNumber, indent: prefix.length, startsListItem: prefix.includes("-") };
}

/** Return the position, `key` and unquoted `value` of the map entry on `lineNumber`, or null if there is none. */
function parseEntry(doc, lineNumber) {
  const { text } = doc.line(lineNumber);
  const match = ENTRY_PATTERN.exec(text);
  if (!match || !text.trim()) return null;
  const { prefix, key, value } = match.groups;
  return { ...buildEntryPosition(lineNumber, prefix), key, value: value?.replace(/\s+#.*|["']/g, "") };
}

/** Describe the map that contains `entry`: its other entries, its parent entry, and whether it is a list item. */
function findEnclosingMap(doc, entry) {
  const siblings = [];
  let parent = null;
  let isListItem = entry.startsListItem;
  for (let lineNumber = entry.lineNumber - 1; lineNumber > 0 && !parent; lineNumber--) {
    const previous = parseEntry(doc, lineNumber);
    if (!previous || previous.indent > entry.indent) continue;
    if (previous.indent < entry.indent) {
      parent = previous;
    } else if (!isListItem) {
      siblings.push(previous);
      isListItem = previous.startsListItem;
    }
  }
  for (let lineNumber = entry.lineNumber + 1; lineNumber <= doc.lines; lineNumber++) {
    const next = parseEntry(doc, lineNumber);
    if (!next || next.indent > entry.indent) continue;
    if (next.indent < entry.indent || next.startsListItem) break;
    siblings.push(next);
  }
  return { siblings, parent, isListItem };
}

function buildKeyOptions(keys) {
  return keys.map((label) => ({ label }));
}

function buildInputOption(input) {
  const details = [];
  if (input.type) details.push(input.type);
  if (input.default !== null) details.push(`default ${input.default}`);
  return { label: input.name, detail: details.join(", "), info: input.about || undefined };
}

/** Return whether `map` is a step. `outerMap` is the map that contains its parent entry. */
function isStepMap(map, outerMap, syntax) {
  if (map.isListItem) return syntax.list_keys.includes(map.parent.key);
  if (syntax.map_keys.includes(outerMap.parent?.key)) return true;
  return syntax.single_keys.includes(map.parent.key) && !outerMap.isListItem;
}

/** Return a completion option for each key that `map` accepts. */
function listKeyOptions(doc, map, editorState) {
  const { syntax, vocabulary, types } = editorState;
  if (!map.parent) return map.isListItem ? [] : buildKeyOptions(vocabulary.root_keys);
  const outerMap = findEnclosingMap(doc, map.parent);
  if (!outerMap.parent && Object.hasOwn(vocabulary.keys_by_root_block, map.parent.key)) {
    return buildKeyOptions(vocabulary.keys_by_root_block[map.parent.key]);
  }
  if (syntax.input_keys.includes(map.parent.key)) {
    const typeName = outerMap.siblings.find(({ key }) => syntax.type_keys.includes(key))?.value;
    if (Object.hasOwn(types, typeName)) return types[typeName].map(buildInputOption);
    return Object.hasOwn(vocabulary.inputs_by_action, typeName) ? buildKeyOptions(vocabulary.inputs_by_action[typeName]) : [];
  }
  if (!isStepMap(map, outerMap, syntax)) return [];
  return buildKeyOptions(vocabulary.step_keys);
}

/** Return the completions for a CodeMirror context, or null. `editorState` comes from the server. */
export function getCompletions({ state: { doc }, pos, explicit }, editorState) {
  const line = doc.lineAt(pos);
  const textBeforeCursor = line.text.slice(0, pos - line.from);
  const textAfterCursor = line.text.slice(pos - line.from);
  const match = ENTRY_PATTERN.exec(textBeforeCursor);
  if (!match) return null;
  const { prefix, key, value } = match.groups;
  if (value !== undefined) {
    if (!editorState.syntax.type_keys.includes(key) || !textBeforeCursor.includes(": ")) return null;
    const options = Object.keys(editorState.types).map((label) => ({ label, detail: "custom", boost: 1 }));
    const { action_key: actionKey, inputs_by_action: inputsByAction } = editorState.vocabulary;
    if (key === actionKey) options.push(...buildKeyOptions(Object.keys(inputsByAction)));
    return { from: pos - value.length, options };
  }
  if (!key && !explicit) return null;
  const map = findEnclosingMap(doc, buildEntryPosition(line.number, prefix));
  const suffix = textAfterCursor.includes(":") ? "" : ": ";
  const options = listKeyOptions(doc, map, editorState)
    .filter(({ label }) => !map.siblings.some((sibling) => sibling.key === label))
    .map((option) => ({ ...option, apply: option.label + suffix }));
  return { from: pos - key.length, options, validFor: /^[\w-]*$/ };
}
