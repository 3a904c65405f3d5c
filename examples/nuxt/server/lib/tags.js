import { createHash } from 'node:crypto';

/** Every cached answer has this tag. */
export const EVERYTHING = 'everything';
/** Every event about a resource has this one, so it is safe for any answer. */
export const ANY_RESOURCE = 'mxheadless:resources';

export function staleTags(event) {
  const isNarrow = process.env.MXHEADLESS_REFRESH === 'narrow' && event.data?.object === 'resources';
  return isNarrow ? event.meta.revalidate : [EVERYTHING];
}

/** A URI may be longer than a framework's tag or key, and hold what it takes for a separator. */
export const digest = (text) => createHash('sha256').update(text).digest('hex');
