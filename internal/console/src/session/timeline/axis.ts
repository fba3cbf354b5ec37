/** From one time to another, in milliseconds. */
export interface Interval {
  from: number;
  to: number;
}

export interface Axis extends Interval {
  /** The idle stretches that are drawn shorter than they were. */
  breaks: Interval[];
  /** Where a time lies, from 0 to 1. */
  place(time: number): number;
}

const SHORTEST_BREAK_MS = 1000;

/** The axis is linear while work is done. Long idle stretches are shortened, so that a day's wait does not hide the steps. */
export function makeAxis(whole: Interval, work: readonly Interval[]): Axis {
  const idle = gapsIn(whole, work);
  const worked = lengthOf(whole) - sum(idle);
  // Together, the breaks take at most half of the axis.
  const drawn = worked * Math.min(0.2, 1 / idle.length);
  const breaks = worked > 0 ? idle.filter((gap) => lengthOf(gap) > Math.max(2 * drawn, SHORTEST_BREAK_MS)) : [];
  const length = lengthOf(whole) - sum(breaks) + drawn * breaks.length;

  function place(time: number): number {
    let at = time - whole.from;
    for (const gap of breaks) {
      if (time <= gap.from) break;
      at -= (Math.min(time, gap.to) - gap.from) * (1 - drawn / lengthOf(gap));
    }
    return Math.min(Math.max(at / (length || 1), 0), 1);
  }
  return { ...whole, breaks, place };
}

export const lengthOf = ({ from, to }: Interval): number => Math.max(to - from, 0);

const sum = (intervals: Interval[]): number => intervals.reduce((total, each) => total + lengthOf(each), 0);

function gapsIn(whole: Interval, covered: readonly Interval[]): Interval[] {
  const gaps: Interval[] = [];
  let reached = whole.from;
  for (const { from, to } of [...covered.toSorted((a, b) => a.from - b.from), { from: whole.to, to: whole.to }]) {
    if (from > reached) gaps.push({ from: reached, to: from });
    reached = Math.max(reached, to);
  }
  return gaps;
}
