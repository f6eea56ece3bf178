// Corrections that have been typed but not yet sent. They go along with the next one that is.

export class Edits {
  #table = {};
  #parts = { columns: new Map(), questions: new Map() };

  constructor(onchange) {
    this.onchange = onchange;
  }

  /** Takes the body of a dataset's PATCH. */
  add({ columns = {}, questions = {}, ...table }) {
    Object.assign(this.#table, table);
    for (const [part, given] of Object.entries({ columns, questions })) {
      const held = this.#parts[part];
      for (const [name, options] of Object.entries(given)) held.set(name, { ...held.get(name), ...options });
    }
    this.onchange();
    return this;
  }

  /** With `more` on top. It is not kept, so that a refused choice is not sent again. */
  body(more) {
    if (more) return new Edits(() => {}).add(this.body()).add(more).body();
    const parts = Object.entries(this.#parts).filter(([, held]) => held.size);
    return {
      ...this.#table,
      ...Object.fromEntries(parts.map(([part, held]) => [part, Object.fromEntries(held)])),
    };
  }

  get isEmpty() {
    return !Object.keys(this.body()).length;
  }

  clear() {
    this.#table = {};
    for (const held of Object.values(this.#parts)) held.clear();
    this.onchange();
  }
}
