// Models and `slice` cut text between the halves of a surrogate pair, and UTF-8 cannot carry a half.

/** Replaces each lone half with U+FFFD. Any other value is left for the check of the request to name. */
export function wellFormed<T>(text: T): T {
  return typeof text === "string" ? (text.toWellFormed() as T) : text;
}

/** Writes each lone half in JSON text as an escape, as `JSON.stringify` does, so that it parses to the same value. */
export function wellFormedJson(json: string): string {
  return json.isWellFormed() ? json : json.replace(/\p{Cs}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
}

export function endsWithFirstHalf(text: string): boolean {
  return /[\ud800-\udbff]/.test(text.slice(-1));
}
