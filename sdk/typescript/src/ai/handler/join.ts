/** Adds a part or a chunk to a list, in which a run of deltas is one. */
export function join<Each extends { type: string }>(list: Each[], each: Each): void {
  type Delta = { type: string; id?: string; delta?: string; providerMetadata?: unknown };
  const [last, next] = [list.at(-1) as Delta | undefined, each as Delta];
  if (next.delta !== undefined && last?.type === next.type && last.id === next.id) {
    last.delta += next.delta;
    last.providerMetadata = next.providerMetadata ?? last.providerMetadata;
  } else {
    list.push({ ...each });
  }
}
