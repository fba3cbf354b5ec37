// The public API, in Connect's JSON form. The address is relative, so that a proxy may put a prefix before it.
const base = new URL("../", document.baseURI);
const tokenKey = "sessiond-token";
const callTimeout = 45_000;

// The token lasts as long as the tab.
export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (text) => sessionStorage.setItem(tokenKey, text),
  forget: () => sessionStorage.removeItem(tokenKey),
};

// Fires "unauthenticated" when the gateway refuses the token.
export const alarms = new EventTarget();

class Refusal extends Error {
  constructor({ code, message, details }) {
    super(message || code);
    this.code = code;
    this.reason = details?.find((detail) => detail.type === "google.rpc.ErrorInfo")?.debug?.reason;
  }
}

function refusal(wire) {
  const error = new Refusal(wire);
  if (error.code === "unauthenticated") alarms.dispatchEvent(new CustomEvent("unauthenticated", { detail: error }));
  return error;
}

async function post(method, type, body, signal) {
  const headers = { "Content-Type": type, ...(token.get() && { Authorization: `Bearer ${token.get()}` }) };
  const response = await fetch(new URL(`aimon.session.v1.${method}`, base), { method: "POST", headers, body, signal }).catch((cause) => {
    throw cause.name === "AbortError" ? cause : refusal({ code: "unavailable", message: "the gateway does not answer" });
  });
  if (response.ok) return response;
  const wire = await response.json().catch(() => null);
  throw refusal(wire?.code ? wire : { code: "unavailable", message: `the server answered with HTTP ${response.status}` });
}

export async function call(method, request, signal) {
  const limit = AbortSignal.any([AbortSignal.timeout(callTimeout), signal].filter(Boolean));
  return (await post(method, "application/json", JSON.stringify(request), limit)).json();
}

// Each message of a stream follows a byte of flags and four of length.
const prefixBytes = 5;
const endOfStream = 2;

// Calls the Events stream. Unlike an EventSource, it can send the token, and name the sessions "." and "..".
export async function streamEvents(request, signal, { onOpen, onEvents }) {
  const json = new TextEncoder().encode(JSON.stringify(request));
  const prefix = new DataView(new ArrayBuffer(prefixBytes));
  prefix.setUint32(1, json.length);
  const response = await post("TurnService/Events", "application/connect+json", new Blob([prefix, json]), signal);
  onOpen();
  const reader = response.body.getReader();
  let unread = new Uint8Array();
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const joined = new Uint8Array(unread.length + chunk.value.length);
    joined.set(unread);
    joined.set(chunk.value, unread.length);
    unread = joined;
    const events = [];
    let ending;
    while (unread.length >= prefixBytes) {
      const end = prefixBytes + new DataView(unread.buffer, unread.byteOffset).getUint32(1);
      if (unread.length < end) break;
      const message = JSON.parse(new TextDecoder().decode(unread.subarray(prefixBytes, end)));
      if (unread[0] & endOfStream) ending = message;
      else events.push(message);
      unread = unread.subarray(end);
    }
    if (events.length) onEvents(events);
    if (ending?.error) throw refusal(ending.error);
  }
}

// crypto.randomUUID is missing from a page that is served without TLS.
export const randomKey = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");

export const gatewayURL = base.href.replace(/\/$/, "");
