name: french_gsd
language: fr
