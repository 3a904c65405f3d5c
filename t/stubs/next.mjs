// Stands in for next/cache and next/server, with the habits of Next.js that can keep a page stale.
const LONGEST_TAG = 256;
const entries = new Map();
const expiries = new Map();
let clock = 0;

export async function connection() {}

export function revalidateTag(tag, { expire }) {
  // With any other value, the next visitor still gets the old page.
  if (expire === 0) expiries.set(tag, ++clock);
}

export function unstable_cache(compute, keyParts, { tags = [] } = {}) {
  // Tags travel in a header, joined by commas.
  const kept = tags.filter((tag) => tag.length <= LONGEST_TAG).join(',').split(',');

  return async (...values) => {
    const key = JSON.stringify([String(compute), keyParts, values]);
    const entry = entries.get(key);
    if (entry && !kept.some((tag) => expiries.get(tag) > entry.stored)) return entry.value;

    const value = await compute(...values);
    // An entry dates from when it is stored, not from when it was asked for.
    entries.set(key, { value, stored: ++clock });
    return value;
  };
}
