import { setTimeout as sleep } from 'node:timers/promises';

const ATTEMPTS = 4;
const TIMEOUT_SECONDS = 15;
const PATIENCE_SECONDS = 60;

/** The API's answer for a path such as `/pages/about.html`, or null if nothing is there. */
export async function request(path) {
  let patience = PATIENCE_SECONDS;
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(process.env.MXHEADLESS_URL + path, {
      // A key has a quota of its own, and its answers never come from the package's cache.
      headers: { 'X-API-Key': process.env.MXHEADLESS_API_KEY ?? '' },
      cache: 'no-store',
      // Without a signal, Next.js would answer a retry with the refusal that it remembers.
      signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
    });
    const body = await response.text();
    if (response.ok) return JSON.parse(body);
    // While MODX rebuilds its cache, a request can miss the API and get the site's own 404 page.
    const isFromApi = response.headers.get('Content-Type')?.includes('json');
    if ((response.status === 404 && isFromApi) || response.status === 414) return null;

    const wait = Number(response.headers.get('Retry-After')) || 1;
    if (![404, 429, 503].includes(response.status) || attempt === ATTEMPTS || wait > patience) {
      throw new Error(`mxHeadless answered ${response.status} for ${path}`);
    }
    patience -= wait;
    await sleep(wait * 1000);
  }
}
