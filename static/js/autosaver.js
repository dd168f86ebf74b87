// Tracks which of the editor's text the server has stored, and saves the rest. It does not use the DOM.
//
// A save names the `stamp` (content hash) that its text was made from, and the last known `version` of the upload. The
// server rejects it if either is outdated. Every write changes the version, so a delayed request cannot undo a newer one.

const FIRST_RETRY_DELAY_MS = 1000;
const MAX_RETRY_DELAY_MS = 8000;

/** Return the length and FNV-1a hash of `text`. `crypto.subtle` is not available over plain HTTP. */
function hashText(text) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return `${text.length}:${hash}`;
}

export class Autosaver {
  /** The failure of the last save, as failures.js defines it, or null. */
  failure = null;
  /** The server's `{ stored, mergedText, diffElement }` for an unresolved conflict, or null. */
  conflict = null;
  #activeSave = Promise.resolve();
  #queuedSave = null;
  #retryTimer;
  #retryDelayMs = FIRST_RETRY_DELAY_MS;
  #isClosed = false;

  /**
   * `stored` is the `{ text, stamp, version }` that the server has, and `draft` is a result of `toDraft`.
   * `postFields` sends a save's form fields, and resolves to `{ stamp, version }`, `{ conflict }` or `{ failure }`.
   * `onChange` is called whenever `state` or the draft may have changed, and `onSaved` after each stored save.
   */
  constructor({ stored, draft, postFields, onChange, onSaved }) {
    Object.assign(this, { stored, postFields, onChange, onSaved });
    this.text = draft.text ?? stored.text;
    /** The `{ text, stamp }` that `text` was made from. If a draft does not name it, it matches no stored version. */
    this.base = draft.text === undefined ? stored : draft.base ?? { stamp: "" };
    /** The hashes of the texts that were sent without a response, each of which the server may have stored. */
    this.unacknowledgedHashes = new Set(draft.unacknowledgedHashes);
  }

  get isDirty() {
    return this.text !== this.stored.text || this.base.stamp !== this.stored.stamp || this.unacknowledgedHashes.size > 0;
  }

  /** "saved", "saving", "failed" or "conflict". */
  get state() {
    if (!this.isDirty) return "saved";
    if (this.conflict) return "conflict";
    return this.failure ? "failed" : "saving";
  }

  toDraft() {
    return this.isDirty ? { text: this.text, base: this.base, unacknowledgedHashes: [...this.unacknowledgedHashes] } : {};
  }

  setText(text) {
    this.text = text;
    if (!this.isDirty) this.failure = null;
    this.onChange();
  }

  /** Treat the text as made from the stored version, which resolves a conflict. The next save replaces that version. */
  rebase() {
    this.base = this.stored;
    this.conflict = null;
    this.failure = null;
    this.onChange();
  }

  /** Save after any save in progress, and return a promise for that. Saves run serially, and waiting ones are merged. */
  save() {
    this.#queuedSave ??= this.#activeSave.then(() => {
      this.#queuedSave = null;
      this.#activeSave = this.#sendText();
      return this.#activeSave;
    });
    return this.#queuedSave;
  }

  /** Save until no edit remains or a save is rejected, and return whether every edit is saved. */
  async flush() {
    do await this.save();
    while (this.state === "saving" && !this.#isClosed);
    return !this.isDirty;
  }

  /** Stop saving, and ignore the response to a save in progress. The draft lets the next editor continue. */
  close() {
    this.#isClosed = true;
  }

  async #sendText() {
    clearTimeout(this.#retryTimer);
    if (!this.isDirty || this.#isClosed) return;
    const { text, base, stored } = this;
    const textHash = hashText(text);
    const wasUnacknowledged = this.unacknowledgedHashes.has(textHash);
    this.unacknowledgedHashes.add(textHash);
    this.onChange();
    const fields = { text, stamp: base.stamp, version: stored.version };
    // Only a merge needs the base text, so it is sent only once a conflict is likely.
    const isKnownOutdated = base.stamp !== stored.stamp;
    if (isKnownOutdated && base.text !== undefined) fields.ancestor = base.text;
    const { failure = null, conflict, stamp, version } = await this.postFields(fields);
    if (this.#isClosed) return;
    this.failure = failure;
    let shouldResend = false;
    if (failure?.isTransient) {
      this.#scheduleRetry();
    } else if (failure) {
      if (!wasUnacknowledged) this.unacknowledgedHashes.delete(textHash);
    } else if (conflict) {
      shouldResend = this.#handleConflict(conflict, isKnownOutdated);
    } else {
      this.#recordStored({ text, stamp, version });
      this.rebase();
      this.onSaved();
    }
    this.onChange();
    if (shouldResend) await this.#sendText();
  }

  /** Record the server's `stored` text. Its version invalidates every earlier request that is still in transit. */
  #recordStored(stored) {
    this.stored = stored;
    this.unacknowledgedHashes.clear();
    this.#retryDelayMs = FIRST_RETRY_DELAY_MS;
  }

  /** Apply the server's rejection of an outdated save, and return whether to send the text again. */
  #handleConflict(conflict, wasKnownOutdated) {
    const { stored } = conflict;
    // It is no conflict if only another file has changed, or if the stored text is from a save of this editor.
    const isOwnText = stored.stamp === this.base.stamp || this.unacknowledgedHashes.has(hashText(stored.text));
    this.#recordStored(stored);
    if (isOwnText) this.rebase();
    else if (wasKnownOutdated) this.conflict = conflict;
    return isOwnText || !wasKnownOutdated;
  }

  #scheduleRetry() {
    this.#retryTimer = setTimeout(() => this.save(), this.#retryDelayMs);
    this.#retryDelayMs = Math.min(2 * this.#retryDelayMs, MAX_RETRY_DELAY_MS);
  }
}
