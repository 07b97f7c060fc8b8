// Saves an editor's text soon after each change, and notices what others do to the file.
import { ask, keep, send, showNews } from "./outbox.js";

const SAVE_AFTER_MS = 250;
const RETRY_MS = 2000;
const WATCH_MS = 5000;

export class Saver {
  constructor({ address, base, text }, read, afterSave) {
    Object.assign(this, { address, base, read, afterSave, earlier: text, sequence: 0, keepsOriginal: false });
    this.window = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    this.status = document.getElementById("saving");
    this.say("Saved");
    setInterval(() => this.watch().catch(() => {}), WATCH_MS);
  }

  get isSettled() {
    return !this.timer && !this.reading && !this.unsent;
  }

  get isSafe() {
    return !this.timer && !this.reading && (!this.unsent || this.isKept);
  }

  changed() {
    if (!this.failure) this.say("Saving…");
    this.timer ??= setTimeout(() => this.flush(), SAVE_AFTER_MS);
  }

  async flush() {
    if (this.timer) {
      this.timer = clearTimeout(this.timer);
      const sequence = ++this.sequence;
      const text = await (this.reading = this.read());
      if (sequence === this.sequence) {
        const { address, base, window, earlier, keepsOriginal } = this;
        this.unsent = { address, base, window, sequence, text, earlier, keeps_original: keepsOriginal };
        this.isKept = keep(this.unsent);
        this.reading = null;
      }
    }
    await (this.sending ??= this.sendAll().finally(() => (this.sending = null)));
  }

  async sendAll() {
    clearTimeout(this.retry);
    try {
      while (this.unsent) {
        const save = this.unsent;
        const { base, copy } = await send({ ...save, base: this.base });
        if (copy) await showNews(this, copy);
        else Object.assign(this, { base, earlier: save.text });
        if (this.unsent === save) this.unsent = null;
        Object.assign(this, { copy, failure: null });
        this.afterSave();
      }
      if (this.isSettled) this.say(this.copy ? "Kept aside, not in the draft" : "Saved", this.copy);
    } catch (failure) {
      this.failure = failure;
      this.say(`Not saved. ${failure.message}. ${this.isKept ? "This browser keeps your work." : "Keep this page open."}`, true);
      this.retry = setTimeout(() => this.flush(), RETRY_MS);
    }
  }

  async watch() {
    if (document.hidden || !this.isSettled) return;
    const { sequence } = this;
    const { base } = await (await ask(`${this.address}/state`)).json();
    if (sequence !== this.sequence || base === this.base || base === this.reported) return;
    this.reported = base;
    await showNews(this, this.copy);
  }

  say(text, isTrouble) {
    this.status.textContent = text;
    this.status.classList.toggle("danger", Boolean(isTrouble));
  }
}
