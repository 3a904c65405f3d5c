export default defineNuxtConfig({
  compatibilityDate: '2025-07-15',
  telemetry: false,
  devtools: { enabled: false },
  nitro: {
    // Bounded, since visitors can invent paths. Several processes need a driver that they share.
    storage: { mxheadless: { driver: 'lru-cache', max: 10000 } },
  },
});
