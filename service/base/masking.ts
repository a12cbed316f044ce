const MASK = '***';

/** Hides the values of secrets in text. Code can encode a secret, so this prevents accidents only. */
export class Masker {
  private readonly values: string[];
  private readonly pattern: RegExp | undefined;

  constructor(values: string[]) {
    this.values = values.filter(Boolean).sort((a, b) => b.length - a.length);
    const literals = this.values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    this.pattern = literals.length > 0 ? new RegExp(literals.join('|'), 'g') : undefined;
  }

  text(text: string): string {
    return this.pattern ? text.replace(this.pattern, MASK) : text;
  }

  /** Masks the strings and keys of a JSON value. */
  value<Value>(value: Value): Value {
    if (!this.pattern || value === null) return value;
    if (typeof value === 'string') return this.text(value) as Value;
    if (Array.isArray(value)) return value.map((item: unknown) => this.value(item)) as Value;
    if (typeof value !== 'object') return value;
    const entries = Object.entries(value).map(([key, item]) => [this.text(key), this.value<unknown>(item)]);
    return Object.fromEntries(entries) as Value;
  }

  /** For a stream: masks what it can, and holds back an end that more text may turn into a secret. */
  partial(text: string): { masked: string; held: string } {
    if (!this.pattern) return { masked: text, held: '' };
    const matches = [...text.matchAll(this.pattern)];
    let cut = Math.max(text.length - (this.values[0]?.length ?? 0) + 1, 0);
    const splitsMatch = (): boolean =>
      matches.some(({ index, 0: found }) => index < cut && cut < index + found.length);
    const beginsSecret = (rest: string): boolean =>
      this.values.some((value) => value.length > rest.length && value.startsWith(rest));
    while (cut < text.length && (!beginsSecret(text.slice(cut)) || splitsMatch())) cut++;
    return { masked: this.text(text.slice(0, cut)), held: text.slice(cut) };
  }
}
