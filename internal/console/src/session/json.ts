// JSON that anyone may have written, so nothing about its shape is assumed.

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

export type Fields = Record<string, unknown>;

// Indenting can make deep JSON a thousand times longer.
const INDENTED_UP_TO = 20_000;

export const isText = (value: unknown): value is string => typeof value === "string";

export const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value ? (value as Fields) : {});

export const listOf = (value: unknown): unknown[] => [value ?? []].flat();

/** Numbers keep their digits, however many. Text that is not JSON gives undefined. */
export function parse(text: string): unknown {
  try {
    return JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
      typeof value === "number" ? JSON.rawJSON(context!.source) : value,
    );
  } catch {
    return undefined;
  }
}

export function show(value: unknown): string {
  if (isText(value)) return value;
  const compact = JSON.stringify(value ?? null);
  return compact.length > INDENTED_UP_TO ? compact : JSON.stringify(value ?? null, null, 2);
}

/** Indents text that is a JSON object or list, and leaves any other as it is. */
export function indented(text: string): string {
  return /^\s*[[{]/.test(text) && text.length <= INDENTED_UP_TO ? show(parse(text) ?? text) : text;
}
