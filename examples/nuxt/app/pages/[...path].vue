<script setup>
// The first page's route has `%25` and `%3F` encoded twice, so the server passes on what it got.
const firstPath = useState('firstPath', () => useRequestURL().pathname);
const path = import.meta.server || useNuxtApp().isHydrating ? firstPath.value : useRoute().path;
const { data: view, error } = await useFetch('/api/view', { query: { path }, retry: false });
if (error.value) throw createError({ statusCode: 502, fatal: true });
if (!view.value.page) throw createError({ statusCode: 404, fatal: true });

useHead({ title: view.value.page.title, htmlAttrs: { lang: view.value.language } });
</script>

<template>
  <div>
    <nav><LinkList id="menu" :links="view.menu" /></nav>
    <main>
      <h1 id="title">{{ view.page.title }}</h1>
      <p id="subtitle">{{ view.page.subtitle }}</p>
      <article id="content" v-html="view.page.content" />
      <LinkList id="children" :links="view.page.children" />
    </main>
    <footer id="footer" v-html="view.footer" />
  </div>
</template>
