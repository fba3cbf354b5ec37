import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { relative } from "../format.js";

type Time = Timestamp | Date;

const toDate = (time: Time): Date => (time instanceof Date ? time : timestampDate(time));

const clocks = new Set<() => void>();
setInterval(() => document.hidden || clocks.forEach((tick) => tick()), 1000);

/** The time in milliseconds. It draws the component again each second. */
export function useNow(): number {
  const [, setNow] = useState(0);
  useEffect(() => {
    const tick = (): void => setNow(Date.now());
    clocks.add(tick);
    return () => void clocks.delete(tick);
  }, []);
  return Date.now();
}

function Stamp({ time, text }: { time: Time; text: (date: Date) => string }): JSX.Element {
  const date = toDate(time);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {text(date)}
    </time>
  );
}

/** "3 min ago" or "in 20 s", kept up to date. */
export function Ago({ time }: { time?: Time }): JSX.Element | null {
  const now = useNow();
  return time ? <Stamp time={time} text={(date) => relative(date, now)} /> : null;
}

const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Clock({ time }: { time?: Time }): JSX.Element | null {
  return time ? <Stamp time={time} text={dateAndTime.format} /> : null;
}
