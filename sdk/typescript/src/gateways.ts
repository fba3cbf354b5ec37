import { invalid } from "./check.js";

/** Where `sessiond serve` listens unless it is told otherwise. */
const DEFAULT_URL = "http://127.0.0.1:7420";

export interface Gateway {
  readonly host: string;
  readonly baseUrl: string;
  shunnedAt: number;
  shunnedUntil: number;
}

/** The gateways of one deployment, which take turns. */
export class Gateways {
  readonly #all: Gateway[];
  #next: number;

  constructor(urls: string) {
    const listed = urls.split(",").flatMap((text) => text.trim() || []);
    this.#all = (listed.length > 0 ? listed : [DEFAULT_URL]).map(parseUrl).map((url) => ({
      host: url.host,
      baseUrl: url.origin + url.pathname.replace(/\/+$/, ""),
      shunnedAt: 0,
      shunnedUntil: 0,
    }));
    this.#next = Math.floor(Math.random() * this.#all.length);
  }

  get several(): boolean {
    return this.#all.length > 1;
  }

  pick(): Gateway {
    const now = performance.now();
    const sound = this.#all.filter((gateway) => gateway.shunnedUntil <= now);
    if (sound.length > 0) {
      return sound[this.#next++ % sound.length]!;
    }
    // Taking turns could send every retry of one call to the gateway that has just failed it.
    return this.#all.reduce((oldest, gateway) => (gateway.shunnedAt < oldest.shunnedAt ? gateway : oldest));
  }

  /** Passes a gateway over for a while. One that hangs costs a whole timeout to try again. */
  shun(gateway: Gateway, hung: boolean): void {
    gateway.shunnedAt = performance.now();
    gateway.shunnedUntil = gateway.shunnedAt + (hung ? 30_000 : 2_000);
  }
}

function parseUrl(text: string, index: number): URL {
  const absolute = text.includes("://") ? text : `http://${text}`;
  const url = URL.canParse(absolute) && !text.startsWith("/") ? new URL(absolute) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    // The text is left out, since it may hold a password.
    throw invalid(`gateway URL ${index + 1} is not of the form http://HOST:PORT`);
  }
  return url;
}
