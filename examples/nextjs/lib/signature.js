import { createHmac, timingSafeEqual } from 'node:crypto';

/** Takes the raw body: parsing and encoding JSON again changes the bytes. */
export function isAuthentic(signature, body) {
  const secret = process.env.MXHEADLESS_WEBHOOK_SECRET;
  const [, time, digest] = /^t=(\d+),v1=([0-9a-f]{64})$/.exec(signature ?? '') ?? [];
  if (!secret || !digest || Math.abs(Date.now() / 1000 - Number(time)) > 300) {
    return false;
  }
  const expected = createHmac('sha256', secret).update(`${time}.`).update(body).digest();
  return timingSafeEqual(expected, Buffer.from(digest, 'hex'));
}
