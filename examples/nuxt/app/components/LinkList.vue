<script setup>
defineProps({ links: Array });
</script>

<template>
  <ul>
    <li v-for="{ href, title } in links" :key="href">
      <NuxtLink :to="href">{{ title }}</NuxtLink>
    </li>
  </ul>
</template>
