// Reading the service. Addresses are relative, so that they hold behind a proxy.

const KEY = "guardband-key";
const PATIENCE_MS = 10_000;
const [SOONEST_MS, LATEST_MS] = [3000, 60_000];

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

export class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** A path with ids in it, and the query's fields that have a value. */
export function address(parts, query = {}) {
  const fields = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return parts.map(encodeURIComponent).join("/") + (fields.size ? `?${fields}` : "");
}

export async function request(parts, query) {
  const response = await fetch(address(parts, query), {
    headers: key.get() ? { Authorization: `Bearer ${key.get()}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new Refused(0, "the service doesn't answer");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refused(response.status, body.detail ?? `the service answered ${response.status}`);
}

export async function get(parts, query) {
  return (await request(parts, query)).json();
}

const nextCursor = (response) =>
  new URLSearchParams(response.headers.get("Link")?.match(/\?(.*)>/)[1]).get("cursor");

/** Rows, the next page's cursor, and how many there are in all if the route says. */
export async function page(parts, query) {
  const response = await request(parts, query);
  const total = response.headers.get("X-Total-Count");
  return { rows: await response.json(), next: nextCursor(response), total: total && Number(total) };
}

/** The response for each page in turn. */
export async function* pages(parts, query) {
  let cursor;
  do {
    const response = await request(parts, { ...query, cursor });
    yield response;
    cursor = nextCursor(response);
  } while (cursor);
}

/** For `catch`: null if the service refused with one of these statuses. */
export function nullOn(...statuses) {
  return (error) => {
    if (statuses.includes(error.status)) return null;
    throw error;
  };
}

/**
 * For an answer that is costly to make: the page doesn't wait for it, and asks less often.
 * Gives a function to call at each refresh. `show` gets the answer, or null and why.
 */
export function occasionally(show) {
  let asked, due;
  return async (parts, query) => {
    const mine = address(parts, query);
    const began = performance.now();
    if (mine === asked && began < due) return;
    [asked, due] = [mine, Infinity];
    const [answer, why] = await get(parts, query).then(
      (answer) => [answer],
      (error) => [null, error.message],
    );
    if (mine !== asked) return;
    due = began + Math.min(SOONEST_MS + 30 * (performance.now() - began), LATEST_MS);
    await show(answer, why);
  };
}
