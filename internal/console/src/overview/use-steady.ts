import { useRef, useState } from "preact/hooks";

interface Steady<Row> {
  rows: Row[];
  /** Lets a row go as soon as it has closed, since this reader has dealt with it. */
  release(key: string): void;
  /** For the element around the rows. */
  area: { onPointerEnter(event: PointerEvent): void; onPointerLeave(): void };
}

/**
 * Keeps questions where they are while a mouse is over them, so that a click goes to the one that was read.
 * One that has closed stays, and a new one goes last.
 */
export function useSteady<Row extends { key: string; closed: boolean }>(latest: Row[]): Steady<Row> {
  const [pointed, setPointed] = useState(false);
  const shown = useRef<Row[]>([]);
  const released = useRef(new Set<string>());
  const listed = new Set(latest.map((row) => row.key));
  const kept = pointed ? shown.current.filter(({ key }) => listed.has(key) || !released.current.delete(key)) : [];
  const rows = new Map(kept.map((row) => [row.key, { ...row, closed: true }]));
  latest.forEach((row) => rows.set(row.key, row));
  shown.current = [...rows.values()];
  return {
    rows: shown.current,
    release: (key) => released.current.add(key),
    area: {
      onPointerEnter: (event) => setPointed(event.pointerType !== "touch"),
      onPointerLeave: () => setPointed(false),
    },
  };
}
